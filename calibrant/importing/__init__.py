"""Imports: every row is checked first, and then all are written or none."""
