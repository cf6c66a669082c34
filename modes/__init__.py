"""Modes as data, their permissions, the channel to a person, and shift detection."""
