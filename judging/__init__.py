"""Judge versions, prompts, providers, runs, verdicts and extraction checks."""
