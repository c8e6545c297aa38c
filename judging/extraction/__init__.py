"""Checks an extraction against its reference and its source text, with no model, labels, database or Django."""

from judging.extraction.grading import Grade, grade
from judging.extraction.settings import CheckSettings
from judging.extraction.summary import Summary

__all__ = ["CheckSettings", "Grade", "Summary", "grade"]
