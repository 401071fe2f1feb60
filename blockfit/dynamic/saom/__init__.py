"""Snijders' stochastic actor-oriented model of a directed network."""
