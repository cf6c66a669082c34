"""Plans: read in four formats, ticked byte for byte, and guarded when amended."""
