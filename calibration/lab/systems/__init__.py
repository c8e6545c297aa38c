"""Which system is better, and whether a judge can tell."""
