"""Raw events that expire, kept apart from notes, and the handoff between conversations."""
