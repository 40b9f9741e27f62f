"""The order of each source's events: sequences, transitions, sessions and visitors."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from sklearn_sips import BaselinePredictor

ENDS = ["source", "target"]
GRAPH_TYPES = "undirected", "directed", "bipartite"


def followers(log):
    """P(b | a) by the manual's formula, for a log without ties."""
    counts = np.zeros((12, 12))
    for _, own in log.sort_values("time").groupby("source"):
        items = own["target"].tolist()
        for i, a in enumerate(items):
            for d, b in enumerate(items[i + 1 : i + 9]):
                counts[a, b] += 0.7**d
    return counts / (1 + counts.sum(axis=1, keepdims=True))


@pytest.mark.parametrize("graph_type", GRAPH_TYPES)
def test_the_transitions_baseline_follows_its_formula(graph_type):
    rng = np.random.default_rng(0)
    log = pd.DataFrame(rng.integers(12, size=(200, 2)), columns=ENDS)
    log = log.assign(time=rng.permutation(200)).query("source != target")
    model = BaselinePredictor("transitions", graph_type=graph_type).fit(log)
    if graph_type == "undirected":
        log = pd.concat([log, log.set_axis(["target", "source", "time"], axis=1)])
    expected, after = np.zeros((12, 12)), followers(log)
    for source, own in log.sort_values("time", ascending=False).groupby("source"):
        weights = 0.7 ** np.arange(len(own))
        expected[source] = weights @ after[own["target"]] / weights.sum()
    if graph_type == "undirected":
        expected += expected.T
    nodes, pairs = np.arange(12), np.argwhere(~np.eye(12, dtype=bool))
    at = tuple(pairs.T)
    assert_allclose(model.pairwise_similarity(nodes, nodes)[at], expected[at], 1e-5)
    assert_allclose(model.similarity(pairs), expected[at], 1e-5)
    top = model.recommend(k=3, role="target", include_known=True)
    assert_allclose(top["score"], expected[top["source"], top["target"]], 1e-5)


def test_the_transitions_baseline_counts_within_a_relation():
    steps = {"view": 1, "buy": -1}
    rows = [
        (100 + u, name, (u + step * t) % 9, t)
        for name, step in steps.items()
        for u in range(9)
        for t in range(3)
    ]
    log = pd.DataFrame(rows, columns=["source", "relation", "target", "time"])
    model = BaselinePredictor("transitions", graph_type="bipartite").fit(log)
    for name, step in steps.items():
        for clicks in ([1, 5], [5, 1]):
            links = pd.DataFrame({"source": 7, "relation": name, "target": clicks})
            top = model.recommend([7], k=1, relation=name, links=links)
            assert top["target"].tolist() == [clicks[-1] + step]
