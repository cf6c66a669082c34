"""Audit the memory and keep it tidy, with no model."""
