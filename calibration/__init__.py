"""Statistics, reports, the gate, promotions, scoring and monitoring."""
