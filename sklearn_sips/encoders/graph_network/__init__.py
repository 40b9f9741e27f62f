"""The graph network: a wide spectral model, distilled into K columns."""
