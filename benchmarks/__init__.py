"""Measurements of speed and memory. Each is a ratio taken in one run."""
