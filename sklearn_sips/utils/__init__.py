"""Helpers that know nothing of graphs. Each is imported from its own module."""
