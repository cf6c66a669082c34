"""The conversation: Ask, Architect and Code."""
