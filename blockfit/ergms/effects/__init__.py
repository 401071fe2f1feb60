"""Random effects of nodes and blocks on their ties, which a fit integrates out."""
