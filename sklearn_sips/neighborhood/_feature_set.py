"""Which pair features a model uses, and their constants: a value that it stores."""

from dataclasses import dataclass

import numpy as np

from ..graph import Graph
from ..persistence import record


@record("FeatureSet")
@dataclass(frozen=True)
class FeatureSet:
    """The definitions that a classifier was trained on.

    A new field's default must leave a stored model's features as they were.
    """

    #: The columns, in order. None is all that the graph has.
    names: tuple[str, ...] | None = None
    #: Whether paths are counted exactly, pair by pair, or from truncated rows.
    exact: bool = True
    damping: float = 0.85
    #: Ten times finer took five times as long, and gave no better predictions.
    pagerank_tol: float = 1e-4
    #: The numbers of rounds of averaging over neighbours that give a cosine each.
    rounds: tuple[int, ...] = (0, 1, 2, 4)
    #: Features are averaged in this many dimensions, or sparse rows would fill up.
    n_averaged: int = 128
    #: The contrast subtracts a node's mean cosine with the nearest reference nodes.
    n_references: int = 256
    n_nearest: int = 12
    #: The penalty of the regression from a node's features to those around it.
    ridge: float = 1.0
    #: The entries that a node keeps of its similar nodes, and of its walk.
    n_peers: int = 100

    #: The leading columns of an embedding that its cosines are taken from; None is all.
    n_embedded: int | None = None
    #: Those of the recency features, in the log's unit of time; the last is no decay.
    half_lives: tuple[float, ...] = ()
    #: A graph with fewer paths of two links than this has no hub for their number.
    free_steps: float = 2e7
    #: A node is a hub by itself if it has over `min_hub_degree` links, and lies on over
    #: `hub_steps` paths of two links for each end of a link in the graph.
    min_hub_degree: float = 2e7**0.5
    hub_steps: float = 100.0
    #: Whether ``strength_*`` sums the given weights, or the links' strengths.
    given_strength: bool = False
    #: Whether a shortlist searches all nodes only if the walks find too few.
    local_shortlist: bool = False
    #: Whether cosines and walks have double precision. Trees may split on the rounding,
    #: and it decides which of a walk's equal entries are kept.
    precise_cosines: bool = False
    #: Those of the order features: each is the weight of an event relative to the next.
    decays: tuple[float, ...] = ()
    #: The events of a source that they read.
    n_latest: int = 50
    #: A transition over d positions counts decay^(d - 1), up to d = window.
    transition_decay: float = 0.7
    transition_window: int = 8
    #: Whether a shortlist has the nodes whose links to its own are still unanswered.
    lists_reverse: bool = False


def feature_set_for(graph: Graph) -> FeatureSet:
    """What a new model is fitted with."""
    n_nodes = graph.shape[0] + graph.bipartite * graph.shape[1]
    # Long walks are cheap in a small, sparse graph, and say most there.
    tol = np.clip(
        max(6e-5 * len(graph.events or graph.links) / n_nodes, n_nodes / 3e7),
        5e-5,
        3e-3,
    )
    half_lives: tuple[float, ...] = ()
    if graph.events is not None and graph.events.has_clock:
        half_lives = (*(graph.events.time.span / n for n in (5000, 500, 60, 8)), np.inf)
    return FeatureSet(
        exact=False,
        pagerank_tol=float(tol),
        n_embedded=48,
        half_lives=half_lives,
        # Enough for a dense table of a million ratings, whose popular items say much.
        free_steps=1.5e9,
        min_hub_degree=1000.0,
        hub_steps=16.0,
        given_strength=True,
        local_shortlist=True,
        precise_cosines=True,
        # The last event, the last few, and nearly all. Undirected links have no order.
        decays=(0.0, 0.6, 0.95) if graph.events and not graph.symmetric else (),
        lists_reverse=bool(half_lives) and graph.graph_type == "directed",
    )
