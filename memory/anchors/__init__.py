"""What ties a note to code: declared anchors, and those inferred from text, comments and history."""
