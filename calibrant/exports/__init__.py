"""Data on its way out."""
