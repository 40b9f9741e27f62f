"""Random graphs whose true similarity is a known kernel of the nodes' features."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.spatial.distance import cdist
from scipy.special import expit, logsumexp
from sklearn.utils import Bunch

from ..utils._memory import check_memory
from ..utils._typing import Floats
from ..utils._validation import as_generator, check_choice, check_count, check_number


def _squared_distances(x: Floats) -> Floats:
    return cdist(x, x, "sqeuclidean")


def _poincare(x: Floats) -> Floats:
    gap = 1 - np.square(x).sum(axis=1)
    return -np.arccosh(1 + 2 * _squared_distances(x) / np.outer(gap, gap))


def _jeffreys(x: Floats) -> Floats:
    one_way = np.zeros((len(x), len(x)))
    for mean, variance in zip(*np.split(x.T, 2), strict=True):
        one_way += (
            variance[:, None] + _squared_distances(mean[:, None])
        ) / variance - 1
    return -(one_way + one_way.T) / 2


_KERNELS = {
    "cosine": lambda x: 1 - cdist(x, x, "cosine"),
    "nsd": lambda x: -_squared_distances(x),
    "poincare": _poincare,
    "epanechnikov": lambda x: (1 - _squared_distances(x)).clip(min=0),
    "jeffreys": _jeffreys,
}


def make_kernel_graph(
    n_nodes: int = 200,
    *,
    kernel: str = "cosine",
    n_features: int = 2,
    distribution: str = "bernoulli",
    scale: float = 4.0,
    mean_degree: float = 10.0,
    random_state: Any = None,
) -> Bunch:
    """Draw an undirected graph with the similarity h = scale · g(x, x′) + offset.

    Parameters
    ----------
    n_nodes : int, default=200
        The number of nodes. Time and memory grow with its square.
    kernel : str, default="cosine"
        The kernel g, of features that are uniform on [−1, 1] unless said otherwise:

        - "cosine", which is positive definite;
        - "nsd", the negative squared distance, conditionally positive definite;
        - "poincare", the negative distance in the Poincaré ball, conditionally
          positive definite; the features are uniform within radius 0.95;
        - "epanechnikov", max(0, 1 − ‖x − x′‖²), indefinite;
        - "jeffreys", the negative Jeffrey's divergence, indefinite; half the features
          are means, and half are variances, log-uniform from 0.1 to 1.
    n_features : int, default=2
        The length of x; even for "jeffreys".
    distribution : {"bernoulli", "poisson"}, default="bernoulli"
        A pair is linked with probability sigmoid(h), or has a count w ~ Po(exp h).
    scale : float, default=4.0
        How strongly the kernel decides the links.
    mean_degree : float, default=10.0
        The expected sum of a node's link weights, which sets the offset.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the features and the links.

    Returns
    -------
    sklearn.utils.Bunch
        ``edges``, a DataFrame of ``source``, ``target`` and, for counts, ``weight``;
        ``features``, whose row i is node i; and the matrices ``kernel`` (g) and
        ``similarity`` (h).

    Examples
    --------
    >>> from sklearn_sips.datasets import make_kernel_graph
    >>> graph = make_kernel_graph(50, distribution="poisson", random_state=0)
    >>> list(graph.edges.columns), graph.features.shape, graph.similarity.shape
    (['source', 'target', 'weight'], (50, 2), (50, 50))
    """
    check_count("n_nodes", n_nodes, 2)
    check_count("n_features", n_features)
    check_choice("kernel", kernel, _KERNELS)
    check_choice("distribution", distribution, ("bernoulli", "poisson"))
    check_number("scale", scale, "[0, inf)")
    counts = distribution == "poisson"
    check_number("mean_degree", mean_degree, f"(0, {'inf' if counts else n_nodes - 1})")
    if kernel == "jeffreys" and n_features % 2:
        raise ValueError(
            f"kernel='jeffreys' needs an even n_features; got {n_features}."
        )
    check_memory(48 * n_nodes**2, f"A graph of {n_nodes:,} nodes", "Lower n_nodes.")

    rng = as_generator(random_state)
    features = _features(kernel, n_nodes, n_features, rng)
    g = _KERNELS[kernel](features)
    source, target = np.triu_indices(n_nodes, 1)
    h, total = scale * g[source, target], mean_degree * n_nodes / 2
    if counts:
        offset = np.log(total) - logsumexp(h)
        weight = rng.poisson(np.exp(h + offset))
    else:
        bound = np.abs(h).max() + 750
        offset = brentq(lambda b: expit(h + b).sum() - total, -bound, bound)
        weight = rng.binomial(1, expit(h + offset))
    edges = pd.DataFrame({"source": source, "target": target, "weight": weight})
    edges = edges.iloc[weight > 0, : 3 if counts else 2].reset_index(drop=True)
    return Bunch(
        edges=edges, features=features, kernel=g, similarity=scale * g + offset
    )


def _features(kernel: str, n: int, p: int, rng: np.random.Generator) -> Floats:
    if kernel == "poincare":
        direction = rng.normal(size=(n, p))
        direction /= np.linalg.norm(direction, axis=1, keepdims=True)
        return direction * 0.95 * rng.random((n, 1)) ** (1 / p)
    x = rng.uniform(-1, 1, (n, p))
    if kernel == "jeffreys":
        x[:, p // 2 :] = 10 ** ((x[:, p // 2 :] - 1) / 2)
    return x
