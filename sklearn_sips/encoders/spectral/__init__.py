"""The spectral encoder: a learnt filter on the graph's eigenvectors."""
