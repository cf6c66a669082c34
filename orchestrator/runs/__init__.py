"""A run's folder, its event log, its budget and its final report."""
