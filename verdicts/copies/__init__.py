"""Disposable copies of the project, in which every run happens."""
