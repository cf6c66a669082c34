"""Source text in any encoding, and the pure decisions behind an edit."""
