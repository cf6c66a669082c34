"""The rules for green, as pure functions of the evidence."""
