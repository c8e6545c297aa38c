"""The demo: drawn documents, simulated people, and real runs of real judges."""
