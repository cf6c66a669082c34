"""The index of notes and specs, and retrieval over it."""
