"""The parts of the audit: what is recorded before a command, and how each part is put back."""
