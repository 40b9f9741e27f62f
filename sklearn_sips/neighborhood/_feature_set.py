"""The constants of the engine's features."""

from dataclasses import dataclass

import numpy as np

from ..graph import Graph


@dataclass(frozen=True)
class FeatureSet:
    """The engine's definitions, which a model stores as it was trained on them."""

    #: Whether paths are counted exactly, pair by pair, or from truncated rows.
    exact: bool = False
    damping: float = 0.85
    #: Ten times finer took five times as long, and gave no better predictions.
    pagerank_tol: float = 1e-4
    #: The entries that a node keeps of its similar nodes, and of its walk.
    n_peers: int = 100
    #: Two steps through a node cost its degree squared. Hubs are the nodes that take
    #: the total past `steps_per_link` for each end of a link, and past `free_steps`.
    steps_per_link: int = 100
    free_steps: float = 2e7
    #: A node is a hub by itself if it has over `min_hub_degree` links, and lies on over
    #: `hub_steps` paths of two links for each end of a link in the graph.
    min_hub_degree: float = 2e7**0.5
    hub_steps: float = 100.0
    #: Whether ``strength_*`` sums the given weights, or the links' strengths.
    given_strength: bool = False
    #: Whether a shortlist searches all nodes only if the walks find too few.
    local_shortlist: bool = False
    #: Whether a local shortlist has one list for both kinds of the peers' votes, and
    #: reads direction.
    merged_votes: bool = False
    #: Whether cosines and walks have double precision. Trees may split on the rounding,
    #: and it decides which of a walk's equal entries are kept.
    precise_cosines: bool = False
    #: The steps of exact PageRank, to a residue of 1e-4 at a baseline's damping.
    n_steps: int = 26


def feature_set_for(graph: Graph, has_features: bool = False) -> FeatureSet:
    """What a new ranker is fitted with."""
    n_nodes = graph.shape[0] + graph.bipartite * graph.shape[1]
    n_rows = len(graph.events if graph.timed else graph.links)
    # Long walks are cheap in a small, sparse graph, and say most there.
    tol = np.clip(max(6e-5 * n_rows / n_nodes, n_nodes / 3e7), 5e-5, 3e-3)
    return FeatureSet(
        pagerank_tol=float(tol),
        # Enough for a dense table of a million ratings, whose popular items say much.
        free_steps=1.5e9,
        min_hub_degree=1000.0,
        hub_steps=8.0,
        given_strength=True,
        local_shortlist=True,
        # A single list of votes would be outvoted by those of times or features.
        merged_votes=not (graph.timed or has_features),
        # A log's new links are found better with more peers.
        n_peers=100 if graph.timed else 64,
        precise_cosines=True,
    )
