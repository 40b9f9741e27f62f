"""Training examples: hidden links and non-links, described by the rest of the graph."""

from dataclasses import dataclass
from math import ceil

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from ..graph import Graph, LinkTable, Lookup, NonLinkSampler, PairSet, relative
from ..serving import NO_NEW_DATA, NewData, NewLinks, Request
from ..utils._typing import Floats, Mask, Rows
from ..validation import HoldOut
from ._embedder import Embed
from ._shortlist import shortlist
from .pair_features._table import PairFeatures

#: The kinds of example: a hidden link, and a known, uniform or shortlisted non-link.
LINK, KNOWN, UNIFORM, SHORTLISTED = range(4)

# More hidden links than this in all no longer improve the classifier.
ENOUGH_LINKS = 30_000
# The uniform and the shortlisted non-links for each hidden link.
_N_UNIFORM, _N_SHORTLISTED = 1.5, 6.0
# One node's shortlist is drawn from for this many hidden links.
_LINKS_PER_LIST = 6
_MIN_LISTS = 500
# The share of the examples that calibrate the classifier instead of training it.
_CALIBRATION_SHARE = 0.15


@dataclass(frozen=True)
class Examples:
    """Pair features, with each row's kind and sample weight.

    Non-links are drawn far more often from the top of the shortlists than from all
    pairs. `inverse_rate` undoes that: it is the number of pairs that each row
    represents. The `held` rows are for validation. A pair `is_offered` if a plain
    request could have it among its suggestions. It `is_usual` unless an end has lost
    all its links so that its features are learnt from.
    """

    table: pd.DataFrame
    kind: NDArray[np.int8]
    sample_weight: np.ndarray
    inverse_rate: np.ndarray
    held: Mask
    is_offered: Mask
    is_usual: Mask

    @classmethod
    def join(cls, parts: list["Examples"]) -> "Examples":
        return cls(
            pd.concat([part.table for part in parts], ignore_index=True),
            np.concatenate([part.kind for part in parts]),
            np.concatenate([part.sample_weight for part in parts]),
            np.concatenate([part.inverse_rate for part in parts]),
            np.concatenate([part.held for part in parts]),
            np.concatenate([part.is_offered for part in parts]),
            np.concatenate([part.is_usual for part in parts]),
        )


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
    seed: int,
) -> Examples:
    """Describe the held-out pairs, and sampled non-links, by the rest of the graph,
    which the `hold_outs` share.

    `embed` fits the embedding on that graph, and `size` is that of a shortlist.
    """
    rest, rng = hold_outs[0].rest, np.random.default_rng(seed)
    features = whole.on(rest, embed(rest, seed) if embed else None)
    return Examples.join(
        [_describe(whole.inputs.graph, features, held, size, rng) for held in hold_outs]
    )


def _describe(
    graph: Graph,
    features: PairFeatures,
    held_out: HoldOut,
    size: int,
    rng: np.random.Generator,
) -> Examples:
    links, known, new = held_out.links, held_out.non_links, NO_NEW_DATA
    if graph.rated:
        known = known[:0]
    if (sessions := held_out.sessions) is not None:
        edges = graph.named(sessions)[:]  # Without the ids that no row has.
        new = NewData(links=NewLinks(features.inputs.graph, edges, sources_only=True))
    uniform, listed, inverse_rate = _non_links(
        graph, features, held_out, new, size, rng
    )

    ends = [links.ends, known.ends, uniform, listed]
    source, target = np.hstack(ends)
    kind = np.repeat(np.arange(4, dtype=np.int8), [len(pair[0]) for pair in ends])
    weight = np.ones(len(kind))
    weight[kind <= KNOWN] = relative(np.r_[links.sample_weight, known.sample_weight])
    table = features(graph.named(LinkTable.of(source, target)), new)
    inverse_rate = np.r_[np.ones(len(links) + len(known)), inverse_rate]
    held, rest = _calibration_rows(kind, rng), features.inputs.graph
    is_offered = (kind != KNOWN) & ~rest.link_set.contains(source, target)
    if graph.timed:
        is_offered &= rest.linked[0][source] & rest.linked[1][target]
    is_usual = np.ones(len(kind), bool)
    if held_out.nodes is not None:
        is_usual = ~(held_out.nodes[0][source] | held_out.nodes[1][target])
    is_offered &= is_usual
    return Examples(table, kind, weight, inverse_rate, held, is_offered, is_usual)


def _non_links(
    graph: Graph,
    features: PairFeatures,
    held_out: HoldOut,
    new: NewData,
    size: int,
    rng: np.random.Generator,
) -> tuple[tuple[Rows, Rows], tuple[Rows, Rows], Floats]:
    """Uniform and shortlisted non-links of random sources, and their inverse rates."""
    targets, n_links = np.flatnonzero(graph.linked[1]), len(held_out.links)
    queries, source_weight = _queries(graph, held_out, rng)
    request = Request(0, graph.sources.ids[queries], graph.targets, new)
    node, candidate, place = shortlist(features, request, size)
    if graph.timed:  # A pair that does not come again is a non-link too.
        i, j = new.neighbors(features.inputs.graph, 0, request.nodes).nonzero()
        # It is sampled as if it had this place in a shortlist: rarely, in a log in
        # which no pair ever comes again.
        as_place = 10 if len(graph.link_events[0]) > len(graph.links) else 500
        node = np.r_[node, i]
        candidate = np.r_[candidate, j]
        place = np.r_[place, np.full(len(i), as_place)]
    links = held_out.links
    taken = graph.link_set
    if graph.timed:
        taken = PairSet.of(links.source, links.target, symmetric=graph.symmetric)
    sampler = NonLinkSampler(taken, graph.bipartite, rng)
    is_free = sampler.free(queries[node], candidate) & graph.linked[1][candidate]
    source = queries[node[is_free]]
    target = candidate[is_free]
    odds = source_weight[node[is_free]] / (place[is_free] + 10)
    probability = np.minimum(1, odds * _N_SHORTLISTED * n_links / max(odds.sum(), 1e-9))
    is_drawn = rng.random(len(probability)) < probability

    n_draws = ceil(_N_UNIFORM * n_links)
    by_source = source_weight / source_weight.sum() if np.ptp(source_weight) else None
    drawn = rng.choice(queries, n_draws, p=by_source), rng.choice(targets, n_draws)
    is_free = sampler.free(*drawn)
    uniform = drawn[0][is_free], drawn[1][is_free]
    listed = source[is_drawn], target[is_drawn]
    # A pair may come by either way, so both probabilities count for it.
    pairs = np.hstack([uniform, listed])
    rate = Lookup(sparse.csr_array((probability, (source, target)), graph.shape))(
        *pairs
    )
    own_weight = source_weight[queries.searchsorted(pairs[0])]
    rate = rate + n_draws * own_weight / (source_weight.sum() * len(targets))
    # An undirected pair is there once for each of its ends.
    return uniform, listed, own_weight / rate / (1 + graph.symmetric)


def _queries(
    graph: Graph, held_out: HoldOut, rng: np.random.Generator
) -> tuple[Rows, Floats]:
    """Random sources, in order, and the number of sources that each represents."""
    links, strata = held_out.links, [np.flatnonzero(graph.linked[0])]
    if graph.timed:
        # A few sources make most of a period's links. If one of them had no non-links,
        # the classifier would learn to trust whatever tells it from the others.
        active = np.unique((links.source, links.target)[: 1 + graph.symmetric])
        strata = [active, np.setdiff1d(strata[0], active)]
        if held_out.are_next:  # The question is what they do, not who is active.
            del strata[1]
    size = max(_MIN_LISTS, len(links) // _LINKS_PER_LIST)
    drawn = [rng.choice(own, min(len(own), size), replace=False) for own in strata]
    source_weight = [len(own) / min(max(len(own), 1), size) for own in strata]
    order = np.argsort(queries := np.concatenate(drawn))
    return queries[order], np.repeat(source_weight, list(map(len, drawn)))[order]
