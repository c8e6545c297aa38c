"""A second judge on production items, whose verdicts decide nothing."""
