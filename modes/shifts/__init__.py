"""Notice, with no model, when a conversation moves to a new subject or from what to how."""
