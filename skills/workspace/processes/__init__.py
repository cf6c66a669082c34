"""How a command is started, confined, heard and ended."""
