"""Tasks: what to do next, linked to the notes that say why."""
