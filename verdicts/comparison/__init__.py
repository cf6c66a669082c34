"""Set the tests of a change against those of its base."""
