"""Warnings for a run that ended in finite numbers, but in no useful model."""

import warnings
from math import prod

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from skorch.history import History

from ..encoders import Scorer, Vectors
from ..graph import Graph

# Smaller graphs may well have nothing to learn but who is popular.
_MIN_LINKS = 200
# In log-odds. Useful models have 0.3 or more; an untrained one has a few hundredths.
_LEAST_INTERACTION = 0.01


def warn_if_diverged(
    history: History, learning_rate: float, earlier: float, *, afresh: bool
) -> None:
    """Warn if the last epoch's loss is well above that of the very first step, and
    above an `earlier` one of the same fit."""
    first = max(earlier, history[0, "batches", 0, "train_loss"])
    last = history[-1, "train_loss"]
    # A short run has had no time to settle, and a trained model has little to gain.
    margin = 0.1 if afresh and len(history) >= 10 else 1.0
    if last > first + margin * max(abs(first), 1.0):
        warnings.warn(
            f"Training diverged: the loss rose from {first:.3g} to {last:.3g}. Lower "
            f"learning_rate_init from {learning_rate:g}.",
            ConvergenceWarning,
            stacklevel=2,
        )


def warn_if_collapsed(
    similarity: Scorer, vectors: tuple[Vectors, Vectors], graph: Graph, alpha: float
) -> None:
    """Warn if h is no more than a number for the source plus one for the target."""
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
        for own, ends in zip(
            vectors, (graph.links.source, graph.links.target), strict=True
        )
    )
    h = similarity.pairwise(left, right)
    if (h - h.mean(0) - h.mean(1, keepdims=True) + h.mean()).std() < _LEAST_INTERACTION:
        warnings.warn(
            f"alpha={alpha:.3g} has collapsed the vectors: every node ranks the others "
            "alike, at best by their popularity. Lower alpha.",
            ConvergenceWarning,
            stacklevel=2,
        )
