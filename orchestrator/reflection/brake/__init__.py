"""The parts of the emergency brake that need no model."""
