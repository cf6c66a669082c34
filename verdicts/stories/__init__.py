"""User stories: how they are written, what a browser saw of them, and whether that matches."""
