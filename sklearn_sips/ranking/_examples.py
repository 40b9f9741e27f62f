"""Training examples: hidden links and non-links, described by the rest of the graph."""

from dataclasses import dataclass, fields, replace
from math import ceil

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from ..graph import (
    Graph,
    LinkTable,
    Lookup,
    NonLinkSampler,
    PairSet,
    relative,
    sample_by_odds,
)
from ..serving import NO_NEW_DATA, NewData, NewLinks, Request, Scored
from ..utils._typing import Floats, Mask, Rows
from ..validation import HoldOut
from ._embedder import Embed
from ._shortlist import shortlist
from .pair_features._table import PairFeatures

#: The kinds of example: a hidden link, and a known, uniform or shortlisted non-link.
LINK, KNOWN, UNIFORM, SHORTLISTED = range(4)

# More links than this hardly improve the classifier. "auto" repeats come near it, and
# no hold-out gives many more.
ENOUGH_LINKS = 12_000
# The uniform and the shortlisted non-links for each hidden link.
_N_UNIFORM, _N_SHORTLISTED = 1.5, 4.0
# The query nodes without a hidden link: this share of the others, or at least so many.
_INACTIVE_SHARE, _MIN_INACTIVE = 0.25, 100
# A source with more hidden links than this is drawn more often, and gives fewer.
_MANY_LINKS = 10
# The share of the examples that calibrate the classifier instead of training it.
_CALIBRATION_SHARE = 0.15


@dataclass(frozen=True)
class Examples:
    """Pair features, with each row's kind and sample weight.

    Non-links are drawn far more often from the top of the shortlists than from all
    pairs. `inverse_rate` undoes that: it is the number of pairs that each row
    represents. The `held` rows are for validation. A pair `is_listed` if it is in its
    source's shortlist, and `is_offered` if a plain request could have it among its
    suggestions. It `is_usual` unless an end has lost all its links so that its features
    are learnt from.
    """

    table: pd.DataFrame
    kind: NDArray[np.int8]
    sample_weight: np.ndarray
    inverse_rate: np.ndarray
    held: Mask
    is_listed: Mask
    is_offered: Mask
    is_usual: Mask

    @classmethod
    def join(cls, parts: list["Examples"]) -> "Examples":
        table = pd.concat([part.table for part in parts], ignore_index=True)
        arrays = (
            np.concatenate([getattr(part, field.name) for part in parts])
            for field in fields(cls)[1:]
        )
        return cls(table, *arrays)


def _calibration_rows(kind: NDArray[np.int8], rng: np.random.Generator) -> Mask:
    """The same share of each kind."""
    held = np.zeros(len(kind), dtype=bool)
    for own in range(4):
        rows = rng.permutation(np.flatnonzero(kind == own))
        held[rows[: int(_CALIBRATION_SHARE * len(rows) + rng.random())]] = True
    return held


def auto_repeats(n_links: int, fraction: float, has_features: bool) -> int:
    """To hide `ENOUGH_LINKS`: up to ten; five, where features make each costly."""
    most = 5 if has_features and n_links >= 1000 else 10
    return min(most, max(1, round(ENOUGH_LINKS / (fraction * n_links))))


def make_examples(
    whole: PairFeatures,
    embed: Embed | None,
    hold_outs: list[HoldOut],
    size: int,
    n_links: int,
    seed: int,
) -> Examples:
    """Describe the held-out pairs, and sampled non-links, by the rest of the graph,
    which the `hold_outs` share.

    `embed` fits the embedding on that graph, and `size` is that of a shortlist. Of
    each hold-out, about `n_links` links are taken.
    """
    rest, rng = hold_outs[0].rest, np.random.default_rng(seed)
    features = whole.on(rest, embed(rest, seed) if embed else None)
    graph = whole.inputs.graph
    return Examples.join(
        [_describe(graph, features, held, size, n_links, rng) for held in hold_outs]
    )


def _describe(
    graph: Graph,
    features: PairFeatures,
    held_out: HoldOut,
    size: int,
    n_links: int,
    rng: np.random.Generator,
) -> Examples:
    rest, new = features.inputs.graph, NO_NEW_DATA
    if (sessions := held_out.sessions) is not None:
        edges = graph.named(sessions)[:]  # Without the ids that no row has.
        new = NewData(links=NewLinks(rest, edges, sources_only=True))
    queries = _Queries.of(graph, held_out, n_links, rng)
    links, known = queries.links, held_out.non_links
    is_drawn = rng.random(len(known)) < queries.share
    known = known[is_drawn & (not graph.rated)]
    request = Request(0, graph.sources.ids[queries.nodes], graph.targets, new)
    node, candidate, place = _candidates(graph, features, request, size)
    lists = queries.nodes[node], candidate
    uniform, listed, inverse_rate = _non_links(
        graph, held_out, queries, lists, place, rng
    )
    ends = [links.ends, known.ends, uniform, listed]
    source, target = np.hstack(ends)
    kind = np.repeat(np.arange(4, dtype=np.int8), [len(pair[0]) for pair in ends])
    weight = np.ones(len(kind))
    weight[kind <= KNOWN] = relative(np.r_[links.sample_weight, known.sample_weight])
    is_offered = (kind != KNOWN) & ~rest.link_set.contains(source, target)
    if graph.timed:
        is_offered &= rest.linked[0][source] & rest.linked[1][target]
    is_usual = np.ones(len(kind), bool)
    if held_out.nodes is not None:
        is_usual = ~(held_out.nodes[0][source] | held_out.nodes[1][target])
    return Examples(
        features(graph.named(LinkTable.of(source, target)), new),
        kind,
        weight,
        np.r_[np.full(len(links) + len(known), 1 / queries.share), inverse_rate],
        _calibration_rows(kind, rng),
        PairSet.of(*lists, symmetric=False).contains(source, target),
        is_offered & is_usual,
        is_usual,
    )


@dataclass(frozen=True)
class _Queries:
    """A sample of sources, with their inverse rates, and their hidden `links`, which
    are this `share` of all.

    Links and sampled non-links come from the same sources. Otherwise the classifier
    would spend its examples on telling sources apart, and not on ordering their lists.
    """

    nodes: Rows
    inverse_rate: Floats
    links: LinkTable
    share: float

    @classmethod
    def of(
        cls, graph: Graph, held_out: HoldOut, n_links: int, rng: np.random.Generator
    ) -> "_Queries":
        links = held_out.links
        if graph.symmetric:  # Either end may be the one that asks.
            is_turned = rng.random(len(links)) < 0.5
            source, target = np.where(is_turned, links.ends[::-1], links.ends)
            links = replace(links, source=source, target=target)
        active, counts = np.unique(links.source, return_counts=True)
        share = min(1, n_links / max(len(links), 1))
        odds = (share * np.maximum(1, counts / _MANY_LINKS)).clip(max=1)
        at, rate = sample_by_odds(odds, ceil(odds.sum()), rng)
        inverse_rate = np.zeros(graph.shape[0])
        inverse_rate[active[at]] = 1 / rate
        links = links[rng.random(len(links)) < share * inverse_rate[links.source]]
        if not held_out.are_next:  # Next events are ranked for active sources alone.
            others = np.setdiff1d(np.flatnonzero(graph.linked[0]), active)
            n = max(_MIN_INACTIVE, ceil(_INACTIVE_SHARE * len(at)))
            drawn = rng.choice(others, min(n, len(others)), replace=False)
            inverse_rate[drawn] = len(others) / max(len(drawn), 1)
        nodes = np.flatnonzero(inverse_rate)
        return cls(nodes, inverse_rate[nodes], links, share)


def _candidates(
    graph: Graph, features: PairFeatures, request: Request, size: int
) -> Scored:
    """The shortlists and, in a log, the pairs that may come again."""
    node, candidate, place = shortlist(features, request, size)
    if not graph.timed:
        return node, candidate, place
    i, j = request.new.neighbors(features.inputs.graph, 0, request.nodes).nonzero()
    # Such a pair is sampled as if it had this place in a shortlist: rarely, in a log in
    # which no pair ever comes again.
    as_place = 10 if len(graph.link_events[0]) > len(graph.links) else 500
    return np.r_[node, i], np.r_[candidate, j], np.r_[place, np.full(len(i), as_place)]


def _non_links(
    graph: Graph,
    held_out: HoldOut,
    queries: _Queries,
    lists: tuple[Rows, Rows],
    place: Rows,
    rng: np.random.Generator,
) -> tuple[tuple[Rows, Rows], tuple[Rows, Rows], Floats]:
    """Uniform non-links and some from the `lists`, and their inverse rates."""
    targets, n_links = np.flatnonzero(graph.linked[1]), len(queries.links)
    taken = graph.link_set
    if graph.timed:  # A pair that does not come again is a non-link too.
        taken = PairSet.of(*held_out.links.ends, symmetric=graph.symmetric)
    sampler = NonLinkSampler(taken, graph.bipartite, rng)
    is_free = sampler.free(*lists) & graph.linked[1][lists[1]]
    source, target = lists[0][is_free], lists[1][is_free]
    of_source = np.zeros(graph.shape[0])
    of_source[queries.nodes] = queries.inverse_rate
    odds = of_source[source] / (place[is_free] + 10)
    probability = np.minimum(1, odds * _N_SHORTLISTED * n_links / max(odds.sum(), 1e-9))
    is_drawn = rng.random(len(probability)) < probability
    n_draws, n_sources = ceil(_N_UNIFORM * n_links), of_source.sum()
    drawn = (
        rng.choice(queries.nodes, n_draws, p=queries.inverse_rate / n_sources),
        rng.choice(targets, n_draws),
    )
    is_free = sampler.free(*drawn)
    uniform = drawn[0][is_free], drawn[1][is_free]
    listed = source[is_drawn], target[is_drawn]
    # A pair may come by either way, so both probabilities count for it.
    pairs = np.hstack([uniform, listed])
    matrix = sparse.csr_array((probability, (source, target)), graph.shape)
    own = of_source[pairs[0]]
    rate = Lookup(matrix)(*pairs) + n_draws * own / (n_sources * len(targets))
    # An undirected pair is there once for each of its ends.
    return uniform, listed, own / rate / (1 + graph.symmetric)
