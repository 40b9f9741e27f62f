"""Held-out pairs, and the non-links that they are told from."""

from dataclasses import dataclass

import numpy as np

from ..graph import Graph, LinkTable, NonLinkSampler, with_corrupted_targets
from ..utils._typing import Mask, Rows

#: Two numbers are fitted on these links, so more would only be missed in training.
MAX_FOR_CALIBRATION = 2_000
#: Fewer held-out pairs than this say less than the training pairs do.
MIN_HELD_OUT = 5


@dataclass(frozen=True)
class HoldOut:
    """`pairs` to tell apart from the `rest` of a graph: links, and then non-links.

    Those of a period are made of its `events`. If the links `are_next`, each is its
    source's next event. Sources that the rest lacks have their events before that one
    in `sessions`, in order. Any `nodes` of each side were hidden with all their links.
    """

    rest: Graph
    pairs: LinkTable
    are_next: bool = False
    events: LinkTable | None = None
    sessions: LinkTable | None = None
    nodes: tuple[Mask, Mask] | None = None

    @property
    def links(self) -> LinkTable:
        return self.pairs.split()[0]

    @property
    def non_links(self) -> LinkTable:
        return self.pairs.split()[1]

    @property
    def has_non_links(self) -> bool:
        """Known non-links are the kind that users ask about, if there are enough."""
        is_enough = len(self.non_links) >= max(MIN_HELD_OUT, len(self.links) / 10)
        return is_enough and not self.rest.rated

    def with_negatives(
        self, graph: Graph, rng: np.random.Generator, limit: int = MAX_FOR_CALIBRATION
    ) -> "HoldOut":
        """Up to `limit` of the links, against its own non-links if there are enough,
        and else against sampled ones of the whole `graph`."""
        links, known = (
            pairs[
                np.sort(rng.choice(len(pairs), min(limit, len(pairs)), replace=False))
            ]
            for pairs in self.pairs.split()
        )
        some = HoldOut(self.rest, links + known)
        return (
            some
            if some.has_non_links
            else HoldOut(self.rest, with_non_links_for(graph, links, rng))
        )


def training_pairs(graph: Graph, rng: np.random.Generator) -> HoldOut:
    """Links that stay in the graph: the last resort, if it can spare none."""
    links = graph.triples
    links = links[
        rng.choice(len(links), min(len(links), MAX_FOR_CALIBRATION), replace=False)
    ]
    return HoldOut(graph, with_non_links_for(graph, links, rng))


def with_non_links_for(
    graph: Graph, links: LinkTable, rng: np.random.Generator
) -> LinkTable:
    """With uniform non-links or, if typed, a copy of each with another target."""
    if graph.typed:
        try:
            return graph.numbered(
                with_corrupted_targets(graph, graph.named(links), rng)
            )
        except ValueError:  # Every pair is a link.
            return links
    sampler = NonLinkSampler(graph.link_set, graph.bipartite, rng)
    size = max(len(links), MAX_FOR_CALIBRATION // 2)
    ends = sampler.independent(size, *map(np.flatnonzero, graph.linked))
    return links + LinkTable.of(*ends, is_link=False)


def in_turn(n: int, size: int, n_repeats: int, rng: np.random.Generator) -> Rows:
    """For each repeat, `size` positions below `n`. None is taken twice before all have
    been."""
    drawn = rng.choice(n, min(n, n_repeats * size), replace=False)
    return np.sort(np.resize(drawn, (n_repeats, min(n, size))))
