"""Connect the gate to a project: its settings, notes, plans and sandbox."""
