"""Null models with fixed degrees (Fosdick, Larremore, Nishimura and Ugander 2018)."""
