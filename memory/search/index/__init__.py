"""The SQLite index: what goes into it, how it follows the files, and lookups in it."""
