"""Comes before the image's own package of this name, from which Horizon takes its settings."""
