"""The parts of `mem dream`: what is read, what code sees by itself, and what may be kept."""
