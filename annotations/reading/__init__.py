"""Reads the files that people bring. Nothing here touches the database."""
