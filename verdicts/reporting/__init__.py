"""Write a report, verify it, and brief a model on it."""
