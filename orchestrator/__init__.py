"""The graphs, the providers and the fronts."""
