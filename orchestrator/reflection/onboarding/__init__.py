"""The parts of `mem onboard`: the survey of the records, and the documents that a model reads."""
