"""The Markdown memory: notes, retrieval, the write gate and upkeep."""
