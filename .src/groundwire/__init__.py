"""Run coding agents that keep to a project's decisions and cannot fake "done"."""

__version__ = "0.1.0"
