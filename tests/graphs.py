"""Small graphs with known structure, and the list of estimators, for all tests."""

from dataclasses import KW_ONLY, dataclass

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier

import sklearn_sips
from sklearn_sips import BaseEmbedding, LinkPredictor, encoders
from sklearn_sips.model_selection import EdgeShuffleSplit, with_non_links

#: A model gets the common tests by being exported.
EMBEDDINGS = [
    cls
    for cls in (getattr(sklearn_sips, name) for name in sklearn_sips.__all__)
    if isinstance(cls, type)
    and issubclass(cls, BaseEmbedding)
    and cls is not BaseEmbedding
]
assert len(EMBEDDINGS) >= 8


ENCODERS = list(encoders.ENCODERS)


@dataclass(eq=False, repr=False)
class SpectralIPDS(sklearn_sips.IPDSEmbedding):
    # So that the common tests take this encoder like any other model.
    _: KW_ONLY
    encoder: str = "spectral"

    __doc__ = sklearn_sips.IPDSEmbedding.__doc__


@dataclass(eq=False, repr=False)
class GraphNetworkSIPS(sklearn_sips.SIPSEmbedding):
    _: KW_ONLY
    encoder: str = "graph_network"
    __doc__ = sklearn_sips.SIPSEmbedding.__doc__


def quick(cls=sklearn_sips.SIPSEmbedding, **params):
    """An estimator that fits a small graph in a few hundredths of a second.

    At so small a K, "auto" is a table or a network.
    """
    defaults = {"n_components": 6, "max_iter": 12}
    if (
        cls in (SpectralIPDS, GraphNetworkSIPS)
        or params.get("encoder") == "graph_network"
    ):
        defaults = {"n_components": 6, "max_iter": 2}
    if cls is LinkPredictor:
        own = {name: params.pop(name) for name in list(defaults) if name in params}
        classifier = HistGradientBoostingClassifier(max_iter=15, min_samples_leaf=5)
        defaults = {"embedding": quick(**own), "classifier": classifier, "n_repeats": 2}
    return cls(**{**defaults, "handle_unknown": "ignore", "random_state": 0, **params})


def spectral(cls=sklearn_sips.SIPSEmbedding, **params):
    return quick(
        cls, **{"encoder": "spectral", "n_components": 12, "max_iter": 2, **params}
    )


def blocks(n=60, size=15, inside=0.6, between=0.01, seed=0):
    """A sorted edge list with communities of `size` consecutive nodes."""
    i, j = np.triu_indices(n, 1)
    chance = np.where(i // size == j // size, inside, between)
    keep = np.random.default_rng(seed).random(len(i)) < chance
    return np.column_stack([i[keep], j[keep]])


def block_features(n=60, size=15, seed=0):
    """Noisy one-hot codes of the communities of `blocks`."""
    codes = np.eye(n // size)[np.arange(n) // size]
    return codes + np.random.default_rng(seed).normal(0, 0.1, codes.shape)


def named(edges):
    """The same edges as a DataFrame of strings."""
    return pd.DataFrame(edges, columns=["source", "target"]).map("n{:03d}".format)


def held_out(edges, test_size=0.15, graph_type="undirected"):
    """Training links, and labelled test pairs."""
    train, test = next(EdgeShuffleSplit(test_size=test_size).split(edges))
    X, y = with_non_links(
        edges[test], exclude=edges[train], graph_type=graph_type, random_state=0
    )
    return edges[train], X, y


def pair_set(edges, symmetric=True):
    return {frozenset(p) if symmetric else tuple(p) for p in np.asarray(edges).tolist()}
