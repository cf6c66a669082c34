"""The write gate: the only way into the memory."""
