"""The chain that keeps the number of components (weak ones, if directed)."""
