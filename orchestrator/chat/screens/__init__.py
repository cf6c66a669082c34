"""Where the conversation is read and shown: a terminal, or a pipe."""
