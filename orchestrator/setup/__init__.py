"""Set a repository up for Groundwire."""
