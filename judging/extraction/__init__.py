"""Checks an extraction against its reference and its source text, with no model, labels, database or Django."""

from judging.extraction.grading import Grade, grade
from judging.extraction.reports.summary import Summary
from judging.extraction.settings import CheckSettings

__all__ = ["CheckSettings", "Grade", "Summary", "grade"]
