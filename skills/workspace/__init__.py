"""The project's files and shell, as a mode may use them."""
