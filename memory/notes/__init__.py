"""What a note is, and how one is read from Markdown."""
