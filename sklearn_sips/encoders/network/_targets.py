"""What the losses are told about each link and known non-link."""

import warnings

import numpy as np

from ...graph import Graph, LinkTable, relative
from ...utils._typing import Floats, Rows
from ._placement import Placement


def warn_unless_counts(weight: Floats) -> None:
    if not (bounds := Placement()).are_counts(weight):
        warnings.warn(
            f"loss='poisson' takes weights from {bounds.least_count} to "
            f"{bounds.most_count:,.0f} "
            f"for counts, and these run from {weight.min():.3g} to {weight.max():.3g}. "
            "They are tempered instead, so exp(h) does not estimate them. If it must, "
            "change their unit or clip them.",
            stacklevel=2,
        )


def pair_targets(graph: Graph, pairs: LinkTable, loss: str) -> Floats:
    """The count and the loss's weight of `pairs`: the links, then the non-links."""
    n_links, weight = len(graph.links), relative(pairs.sample_weight)
    count = 1.0 * (np.arange(len(pairs)) < n_links)
    if loss == "poisson":
        given = graph.links.weight
        decayed = graph.strengths / graph.tempering(given)
        count[:n_links] = (
            given * decayed if Placement().are_counts(given) else graph.strengths
        )
    else:
        weight *= np.r_[graph.strengths, graph.non_links.weight]
    return np.column_stack([count, weight])


def exposures(graph: Graph, source: Rows, target: Rows) -> list[Floats]:
    """For each role, how many candidate pairs a node stands for each time it occurs.

    Over one pass a node must stand for all its candidates, halved because every pair
    is also counted from its other end.
    """
    counts = [
        np.bincount(e, minlength=n)
        for e, n in zip((source, target), graph.shape, strict=True)
    ]
    if graph.symmetric:
        counts = [counts[0] + counts[1]] * 2
    candidates = [linked.sum() for linked in reversed(graph.linked)]
    return [n / (2 * c.clip(min=1)) for n, c in zip(candidates, counts, strict=True)]
