"""Statistics, free of Django. `figure` and `thresholds` are light; the other modules load NumPy."""
