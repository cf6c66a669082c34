"""The steps of a commit that a kill may interrupt."""
