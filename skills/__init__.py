"""Skills, the tools that they use, and the workspace that the tools act on."""
