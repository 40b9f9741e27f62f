"""A warning for a run that ended in finite numbers, but in no useful model."""

import warnings
from math import prod

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from ...serving import VectorModel

# Smaller graphs may well have nothing to learn but who is popular.
_MIN_LINKS = 200
# In log-odds. Useful models have 0.3 or more; an untrained one has a few hundredths.
_LEAST_INTERACTION = 0.01


def warn_if_collapsed(model: VectorModel, alpha: float) -> None:
    """Warn if h is no more than a number for the source plus one for the target."""
    graph, similarity, vectors = model.graph, model.similarity, model.vectors
    nearly_complete = len(graph.links) * (1 + graph.symmetric) > 0.8 * prod(graph.shape)
    if (
        not alpha
        or nearly_complete
        or len(graph.links) < _MIN_LINKS
        or min(graph.shape) < 10
    ):
        return
    rng = np.random.default_rng(0)
    left, right = (
        own[rng.choice(ends, 200)]
        for own, ends in zip(vectors, graph.links.ends, strict=True)
    )
    h = similarity.pairwise(left, right)
    if (h - h.mean(0) - h.mean(1, keepdims=True) + h.mean()).std() < _LEAST_INTERACTION:
        warnings.warn(
            f"alpha={alpha:.3g} has collapsed the vectors: every node ranks the others "
            "alike, at best by their popularity. Lower alpha.",
            ConvergenceWarning,
            stacklevel=2,
        )
