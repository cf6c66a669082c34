"""The waiting list of a repair café."""
