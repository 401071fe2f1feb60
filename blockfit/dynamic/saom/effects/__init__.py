"""The effects, under RSiena's names and definitions. Importing the package registers them."""

from blockfit.dynamic.saom.effects import behavior, network, rates  # noqa: F401
