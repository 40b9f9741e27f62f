import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from typed_graphs import medicine, shop, triples

from sklearn_sips import LeakageWarning
from sklearn_sips.model_selection import (
    EdgeKFold,
    EdgeShuffleSplit,
    EdgeTimeSplit,
    LeaveLinksOut,
    with_non_links,
)

NODES = st.integers(0, 7)
ROWS = st.lists(st.tuples(NODES, st.sampled_from("aaaabbc"), NODES), min_size=4)


@given(ROWS, st.sampled_from([None, "directed", "bipartite"]), st.integers(0, 2))
def test_every_relation_stays_and_no_link_is_on_both_sides(rows, graph_type, which):
    more = [(0, "a", i) for i in range(1, 5)]
    edges = pd.DataFrame(rows + more, columns=["source", "relation", "target"])
    cv = [EdgeKFold(2), EdgeShuffleSplit(2, test_size=0.5), LeaveLinksOut()][which]
    cv.graph_type = graph_type
    with warnings.catch_warnings(action="ignore", category=LeakageWarning):
        for train, test in cv.split(edges):
            assert set(edges["relation"][train]) == set(edges["relation"])
            assert not triples(edges.iloc[train]) & triples(edges.iloc[test])
            assert len(train) + len(test) == len(edges)


@pytest.mark.parametrize("kind", ["reverse", "duplicate"])
def test_twins_stay_together(kind):
    parent = pd.DataFrame(
        {"source": range(60), "relation": "parent", "target": range(100, 160)}
    )
    child = parent.assign(relation="child")
    if kind == "reverse":
        child = child.rename(columns={"source": "target", "target": "source"})
    edges = pd.concat([parent, child], ignore_index=True)
    for graph_type in (None, "directed"):
        for train, test in EdgeKFold(3, graph_type=graph_type).split(edges):
            assert not set(train % 60) & set(test % 60)


def test_a_purchase_after_a_view_is_a_new_link():
    log = shop().assign(
        time=lambda t: 1.0 * (t["relation"] == "buy") * (t["source"] < 30)
    )
    with warnings.catch_warnings(action="ignore", category=LeakageWarning):
        _, test = next(EdgeTimeSplit(1, graph_type="bipartite").split(log))
    assert len(test) == 90


def test_non_links_have_the_kinds_that_their_relation_joins():
    edges = medicine()
    X, y = with_non_links(edges, ratio=2, random_state=0)
    drawn = X[y == 0]
    assert triples(X[y == 1]) == triples(edges)
    assert len(triples(drawn) - triples(edges)) == 2 * len(edges)
    for relation, own in edges.groupby("relation"):
        rows = drawn[drawn["relation"] == relation]
        assert len(rows) == 2 * len(own)
        assert all(np.isin(rows[end], own[end]).all() for end in ("source", "target"))


@pytest.mark.parametrize("columns", [None, ["source", "target"]])
def test_an_undirected_pair_stays_together_whatever_its_relations(columns):
    ends = np.c_[range(60), range(100, 160)]
    edges = pd.DataFrame(np.vstack([ends, ends[:, ::-1]]), columns=["source", "target"])
    edges["relation"] = ["a"] * 60 + ["b" if columns is None else None] * 60
    cv = EdgeKFold(3, graph_type="undirected", columns=columns)
    for train, test in cv.split(edges):
        assert not set(train % 60) & set(test % 60)
