"""Scoring production items with the live judge."""
