"""Draws from an ERGM: a Metropolis-Hastings chain in each block, and direct draws of independent ties."""
