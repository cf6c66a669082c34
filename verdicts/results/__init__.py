"""Read what a run left behind: JUnit files and the testimony of the pytest plugin."""
