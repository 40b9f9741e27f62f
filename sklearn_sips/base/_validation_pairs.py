"""The pairs that are held out of training, to calibrate and to stop on."""

from dataclasses import dataclass, replace

import numpy as np

from ..graph import Graph, Mask, NonLinkSampler, Pairs, PairSet, Rows, random_cover

# Two numbers are fitted on these links, so more would only be missed in training.
_MAX_FOR_CALIBRATION = 2_000
# Early stopping compares close AUCs, which takes more.
_MAX_FOR_STOPPING = 20_000
# Fewer held-out pairs than this say less than the training pairs do.
_MIN_HELD_OUT = 5


@dataclass(frozen=True)
class Validation:
    """Labelled pairs to validate on, and the graph that is left to train on."""

    source: Rows
    target: Rows
    is_link: Mask
    rest: Graph

    @classmethod
    def hold_out(
        cls,
        graph: Graph,
        fraction: float,
        rng: np.random.Generator,
        *,
        for_good: bool,
        allowed: tuple[Mask, Mask],
        few_will_do: bool = False,
    ) -> "Validation | None":
        """Hold out some `allowed` links and non-links; or None, if there are too few.

        If they are held out `for_good`, each node keeps a link where possible. To
        nudge an earlier calibration, `few_will_do`.
        """
        limit = _MAX_FOR_STOPPING if for_good else _MAX_FOR_CALIBRATION
        fresh = allowed[0]
        # Rounding at random lets a stream of small batches give up its share too.
        rounding = rng.random() if few_will_do else 0
        size = min(int(fraction * fresh.sum() + rounding), limit)
        if for_good and size:
            shift = len(graph.sources) if graph.bipartite else 0
            spare = fresh & ~random_cover(
                graph.links.source, graph.links.target + shift, rng
            )
            fresh = spare if spare.sum() >= _MIN_HELD_OUT else fresh
        links = _choose(fresh, size, rng)
        if links.sum() < (1 if few_will_do else _MIN_HELD_OUT):
            return None

        fresh = allowed[1]
        non_links = _choose(fresh, min(int(fraction * fresh.sum()), limit), rng)
        pairs = graph.links[links] + graph.non_links[non_links]
        found = cls.of_hidden(
            pairs, np.arange(len(pairs)) < links.sum(), graph, rng, limit
        )
        uses_known = _enough_known(links.sum(), non_links.sum())
        return replace(
            found, rest=graph.without(links, non_links if uses_known else None)
        )

    @classmethod
    def of_hidden(
        cls,
        pairs: Pairs,
        is_link: Mask,
        graph: Graph,
        rng: np.random.Generator,
        limit: int = _MAX_FOR_CALIBRATION,
    ) -> "Validation":
        """Up to `limit` of the links, against the known non-links or sampled ones."""
        links, known = (pairs[_choose(m, limit, rng)] for m in (is_link, ~is_link))
        if _enough_known(len(links), len(known)):
            return cls._of(links, known.source, known.target, graph)
        return cls._against_sampled(links, graph, rng)

    @classmethod
    def on_training_links(cls, graph: Graph, rng: np.random.Generator) -> "Validation":
        """The last resort, for graphs too small to hold anything out."""
        size = min(len(graph.links), _MAX_FOR_CALIBRATION)
        chosen = rng.choice(len(graph.links), size, replace=False)
        return cls._against_sampled(graph.links[chosen], graph, rng)

    @classmethod
    def on_old_pairs(
        cls, graph: Graph, old: Graph, rng: np.random.Generator
    ) -> "Validation":
        """Links that both graphs have, and non-links among the nodes of such links."""
        kept = graph.without(untrained(graph, old)[0])
        return replace(cls.on_training_links(kept, rng), rest=graph)

    @classmethod
    def _against_sampled(
        cls, links: Pairs, graph: Graph, rng: np.random.Generator
    ) -> "Validation":
        sampler = NonLinkSampler(graph.link_set, graph.bipartite, rng)
        sources, targets = map(np.flatnonzero, graph.linked)
        size = max(len(links), _MAX_FOR_CALIBRATION // 2)
        return cls._of(links, *sampler.independent(size, sources, targets), graph)

    @classmethod
    def _of(cls, links: Pairs, source: Rows, target: Rows, rest: Graph) -> "Validation":
        is_link = np.arange(len(links) + len(source)) < len(links)
        source, target = np.r_[links.source, source], np.r_[links.target, target]
        return cls(source, target, is_link, rest)


def _enough_known(n_links: int, n_known: int) -> bool:
    """Known non-links are the kind that users ask about, if there are enough."""
    return n_known >= max(_MIN_HELD_OUT, n_links / 10)


def untrained(graph: Graph, trained: Graph | None) -> tuple[Mask, Mask]:
    """Which links and known non-links of `graph` are not among those of `trained`."""
    if trained is None:
        return np.ones(len(graph.links), bool), np.ones(len(graph.non_links), bool)
    old_rows = [
        old.find(new.ids) for old, new in zip(trained.nodes, graph.nodes, strict=True)
    ]

    def is_new(pairs: Pairs, old: Pairs) -> Mask:
        source, target = old_rows[0][pairs.source], old_rows[1][pairs.target]
        new = (source < 0) | (target < 0)
        known = PairSet.of(old.source, old.target, symmetric=graph.symmetric)
        new[~new] = ~known.contains(source[~new], target[~new])
        return new

    return is_new(graph.links, trained.links), is_new(
        graph.non_links, trained.non_links
    )


def _choose(allowed: Mask, size: int, rng: np.random.Generator) -> Mask:
    options = np.flatnonzero(allowed)
    chosen = np.zeros(len(allowed), dtype=bool)
    chosen[rng.choice(options, min(size, len(options)), replace=False)] = True
    return chosen
