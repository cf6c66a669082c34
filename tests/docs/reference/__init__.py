"""Each module with a `page` function writes the end of the page of its name, in docs/reference or in docs."""
