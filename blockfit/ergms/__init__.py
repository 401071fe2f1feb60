"""Exponential-family random graph models: formulas, terms, estimators and the sampler."""
