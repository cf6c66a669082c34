"""The one agent loop, and the subagents that it runs."""
