"""Training examples: hidden links and non-links, described by the rest of the graph."""

from dataclasses import dataclass, replace
from math import ceil
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._storage import shallow_copy
from ..embedding import fit_prepared
from ..features import PreparedGraph
from ..graph import Mask, NonLinkSampler, Rows, relative, walk_ends
from .pair_features import PairFeatures

#: The kinds of example: a hidden link, and a known, uniform or nearby non-link.
LINK, KNOWN, UNIFORM, NEARBY = range(4)

# More hidden links than this in all no longer improve the classifier.
ENOUGH_LINKS = 30_000
# Non-links for each hidden link, besides one nearby; four were no better.
_NON_LINKS = 2


@dataclass(frozen=True)
class Examples:
    """Pair features, with each row's kind and sample weight.

    Uniform non-links are seldom close, so the classifier would learn nothing about the
    pairs that matter for recommending. Nearby ones fill that in. They are drawn by
    random walks, so a pair's chance to be one is known: `nearness` times its resource
    allocation index, relative to its chance to be one of the others.
    """

    table: pd.DataFrame
    kind: NDArray[np.int8]
    sample_weight: NDArray[Any]
    nearness: float

    @classmethod
    def join(cls, parts: list["Examples"]) -> "Examples":
        return cls(
            pd.concat([part.table for part in parts], ignore_index=True),
            np.concatenate([part.kind for part in parts]),
            np.concatenate([part.sample_weight for part in parts]),
            float(np.mean([part.nearness for part in parts])),
        )


def auto_repeats(n_links: int, fraction: float) -> int:
    """Five; more where links are scarce, and fewer on large graphs."""
    return 10 if n_links < 1000 else min(5, ceil(ENOUGH_LINKS / (fraction * n_links)))


def make_examples(
    whole: PairFeatures,
    prepared: PreparedGraph,
    embedding: Any,
    hidden: tuple[Mask, Mask],
    seed: int,
) -> Examples:
    """Fit `embedding` without the `hidden` pairs, and describe those."""
    graph, rng = whole.graph, np.random.default_rng(seed)
    rest = graph.without(*hidden)
    model = None
    if embedding is not None:
        seeded = shallow_copy(embedding, random_state=seed)
        model = fit_prepared(seeded, replace(prepared, graph=rest))
    features = replace(whole, graph=rest, embedding=model)

    links, known = graph.links[hidden[0]], graph.non_links[hidden[1]]
    sampler = NonLinkSampler(graph.link_set, graph.bipartite, rng)
    sources, targets = map(np.flatnonzero, graph.linked)
    n_uniform = max(_NON_LINKS * len(links) - len(known), 0)
    uniform = sampler.independent(n_uniform, sources, targets)
    nearby, per_allocation = _nearby(features, len(links), sampler)
    n_pairs = (
        len(sources) * (len(targets) - (not graph.bipartite)) / (1 + graph.symmetric)
    )
    per_pair = (len(known) + len(uniform[0])) / max(n_pairs - len(graph.links), 1)

    ends = [(links.source, links.target), (known.source, known.target), uniform, nearby]
    source, target = np.hstack(ends)
    kind = np.repeat(np.arange(4, dtype=np.int8), [len(pair[0]) for pair in ends])
    weight = np.ones(len(kind))
    weight[kind <= KNOWN] = relative(np.r_[links.sample_weight, known.sample_weight])
    table = features(graph.pairs(source, target))
    return Examples(table, kind, weight, per_allocation / per_pair if per_pair else 0.0)


def _nearby(
    features: PairFeatures, n_draws: int, sampler: NonLinkSampler
) -> tuple[tuple[Rows, Rows], float]:
    """Non-links that join a walk's ends, and the draws for each unit of allocation."""
    graph, neighborhood = features.graph, features.neighborhood
    step = neighborhood.links.matrix
    if graph.bipartite:
        first, steps = (
            (graph.links.source, graph.links.target + neighborhood.shift),
            [step, step],
        )
    else:
        first, steps = step.nonzero(), [step]
    source, target = walk_ends(first, steps, n_draws, sampler.rng)
    target = target - neighborhood.shift
    free = sampler.free(source, target)
    return (source[free], target[free]), n_draws * (1 + graph.symmetric) / len(first[0])
