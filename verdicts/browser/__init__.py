"""Start the app and walk stories through it in Chromium."""
