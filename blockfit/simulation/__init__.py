"""Whole networks drawn from a model, and their comparison with the observed one."""
