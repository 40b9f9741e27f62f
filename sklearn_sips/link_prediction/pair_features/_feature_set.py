"""Which pair features a model uses, and their constants: a value that it stores."""

from dataclasses import dataclass


@dataclass(frozen=True)
class FeatureSet:
    """The definitions that a classifier was trained on.

    The defaults are format 1's, which stored none, so they must never change. A new
    field's default leaves its feature out.
    """

    #: The columns, in order. None is all that format 1 gives the graph.
    names: tuple[str, ...] | None = None
    #: Whether links count by their tempered weights, and not by those given.
    tempered: bool = False
    damping: float = 0.85
    #: Ten times finer took five times as long, and gave no better predictions.
    pagerank_tol: float = 1e-4
    #: The numbers of rounds of averaging over neighbours that give a cosine each.
    rounds: tuple[int, ...] = (0, 1, 2, 4)
    #: Features are averaged in this many dimensions, or sparse rows would fill up.
    n_averaged: int = 128
    #: A node's crowding is its mean cosine with the nearest of some reference nodes.
    n_references: int = 256
    n_nearest: int = 12
    #: The penalty of the regression from a node's features to those around it.
    ridge: float = 1.0
    #: The entries that a node keeps of its similar nodes, and of its walk.
    n_peers: int = 100
