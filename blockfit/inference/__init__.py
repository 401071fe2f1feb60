"""What the model families share: linear algebra, solvers, chain diagnostics and reported coefficients."""
