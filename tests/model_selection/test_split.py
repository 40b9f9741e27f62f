import networkx as nx
import numpy as np
import pandas as pd
import pytest
from graphs import blocks, pair_set, quick
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import KFold, cross_val_score, cross_validate

from sklearn_sips.metrics import link_scorer
from sklearn_sips.model_selection import (
    EdgeKFold,
    EdgeShuffleSplit,
    LeaveLinksOut,
    NodeKFold,
    NodeShuffleSplit,
    with_non_links,
)

SEEDS = st.integers(0, 999)
TYPES = st.sampled_from([None, "undirected", "directed", "bipartite"])


def messy(seed):
    """Labelled pairs with repeats in both directions."""
    X, y = with_non_links(blocks(30, 10, seed=seed), random_state=seed)
    return np.vstack([X, X[::2, ::-1], X[::3]]), np.r_[y, y[::2], y[::3]]


@given(SEEDS, TYPES, st.booleans(), st.sampled_from([EdgeKFold, EdgeShuffleSplit]))
def test_copies_of_a_pair_stay_together_and_labels_are_balanced(
    seed, graph_type, keep_nodes, cls
):
    X, y = messy(seed)
    symmetric = graph_type in (None, "undirected")
    for train, test in cls(
        3, graph_type=graph_type, keep_nodes=keep_nodes, random_state=seed
    ).split(X, y):
        assert sorted([*train, *test]) == list(range(len(X)))
        assert not pair_set(X[train], symmetric) & pair_set(X[test], symmetric)
        assert (
            abs(
                len(pair_set(X[test][y[test] == 1], symmetric))
                - len(pair_set(X[test][y[test] == 0], symmetric))
            )
            <= 2
        )
        if keep_nodes:
            for columns in ([0], [1]) if graph_type == "bipartite" else ([0, 1],):
                assert set(X[train][y[train] == 1][:, columns].flat) == set(
                    X[y == 1][:, columns].flat
                )


@given(SEEDS)
def test_k_fold_tests_every_row_once(seed):
    X, y = messy(seed)
    tests = [test for _, test in EdgeKFold(4, random_state=seed).split(X, y)]
    assert sorted(np.concatenate(tests)) == list(range(len(X)))


@given(SEEDS, TYPES, st.sampled_from([NodeKFold, NodeShuffleSplit]))
def test_every_test_row_has_a_node_that_no_training_row_touches(seed, graph_type, cls):
    X, y = messy(seed)
    nodes = X + [0, 100] if graph_type == "bipartite" else X  # noqa: RUF005
    for train, test in cls(3, graph_type=graph_type, random_state=seed).split(X, y):
        assert len(train) + len(test) == len(X)
        assert (~np.isin(nodes[test], nodes[train])).any(axis=1).all()


def test_role_hides_one_side_of_a_bipartite_graph():
    X = np.array([(i, j) for i in range(6) for j in range(6)])
    for train, test in NodeKFold(3, role="target", graph_type="bipartite").split(X):
        assert (len(set(X[train, 0])), len(set(X[train, 1])), len(set(X[test, 1]))) == (
            6,
            4,
            2,
        )


def test_a_star_cannot_keep_its_nodes():
    with pytest.raises(
        ValueError, match=r"9 of the 9 must stay.*largest test size .* is 0"
    ):
        next(EdgeShuffleSplit(keep_nodes=True).split([(0, i) for i in range(1, 10)]))


@given(SEEDS)
def test_on_a_tree_the_largest_test_size_is_exact(seed):
    rng = np.random.default_rng(seed)
    tree = [(int(rng.integers(i)), i) for i in range(1, 40)]
    most = len(tree) - len(nx.min_edge_cover(nx.Graph(tree), nx.max_weight_matching))
    _, test = next(EdgeShuffleSplit(test_size=most, keep_nodes=True).split(tree))
    assert len(test) == most
    with pytest.raises(ValueError, match=f"largest test size .* is {most}"):
        next(EdgeShuffleSplit(test_size=most + 1, keep_nodes=True).split(tree))


def test_impossible_requests_name_the_argument():
    for make in (
        lambda: EdgeKFold(1),
        lambda: next(EdgeKFold(5).split([(0, 1), (1, 0)])),
        lambda: next(NodeKFold(5).split([(0, 1)])),
    ):
        with pytest.raises(ValueError, match="n_splits"):
            make()
    with pytest.raises(ValueError, match="test_size"):
        NodeShuffleSplit(test_size=1.5)


def test_200_000_nodes_are_split_and_sampled():
    edges = np.column_stack([np.arange(200_000), (np.arange(200_000) + 1) % 200_000])
    X, y = with_non_links(edges, graph_type="undirected", random_state=0)
    assert len(pair_set(X)) == 400_000
    assert len(next(EdgeKFold(4).split(X, y))[1]) == 100_000


NOISE = blocks(300, inside=0.04, between=0.04)
BOTH_WAYS = np.vstack([NOISE, NOISE[:, ::-1]])


@pytest.mark.parametrize(
    "cv",
    [
        EdgeKFold(3),
        EdgeShuffleSplit(3, test_size=0.3),
        NodeKFold(4),
        NodeShuffleSplit(3, test_size=0.2),
    ],
)
def test_a_random_graph_listed_both_ways_scores_at_chance(cv):
    # About 290 candidates for each link.
    chance = {
        "roc_auc": 0.5,
        "node_auc": 0.5,
        "mrr": 6.2 / 290,
        "hits@29": 0.1,
        "recall@29": 0.1,
        "neg_mean_rank": -145,
    }
    names = [*chance, "map", "precision@29", "shared_hits@100"]
    result = cross_validate(
        quick(),
        BOTH_WAYS,
        cv=cv,
        scoring=link_scorer(names),
        return_estimator=True,
        return_indices=True,
    )
    # A link that is listed both ways counts once.
    n_links = [len(pair_set(BOTH_WAYS[test])) for test in result["indices"]["test"]]
    chance["shared_hits@100"] = 100 / np.mean(n_links)
    for name, expected in chance.items():
        ratio = result[f"test_{name}"].mean() / expected
        if abs(expected) >= 0.5:
            assert ratio == pytest.approx(1, abs=0.1)
        else:
            # Unseen nodes get the mean vector, which is seldom at the very top.
            assert (
                (0.6 if isinstance(cv, EdgeKFold | EdgeShuffleSplit) else 0)
                <= ratio
                < 1.4
            )
    assert result["test_map"].mean() < 0.06
    # A node has ten links, and an edge split tests a third of them.
    by_edges = isinstance(cv, EdgeKFold | EdgeShuffleSplit)
    assert result["test_precision@29"].mean() < 1.4 * (4 if by_edges else 10) / 290
    folds = list(zip(result["estimator"], result["indices"]["test"], strict=True))
    if by_edges:
        scores = [model.score(BOTH_WAYS[test]) for model, test in folds]
        assert np.mean(scores) == pytest.approx(0.5, abs=0.05)
    else:
        with pytest.raises(ValueError, match="unknown end.*EdgeKFold"):
            folds[0][0].score(BOTH_WAYS[folds[0][1]])


@pytest.mark.parametrize("scoring", [None, link_scorer("node_auc")])
@pytest.mark.parametrize("shuffle", [True, False])
def test_a_plain_split_of_it_scores_at_chance_too(scoring, shuffle):
    scores = cross_val_score(
        quick(encoder="table", n_components=32),
        BOTH_WAYS,
        cv=KFold(3, shuffle=shuffle, random_state=0 if shuffle else None),
        scoring=scoring,
        error_score="raise",
    )
    assert scores.mean() == pytest.approx(0.5, abs=0.05)


@given(
    st.lists(st.tuples(st.integers(0, 5), st.integers(0, 9)), min_size=1),
    st.integers(1, 3),
)
def test_leave_links_out_takes_that_many_of_each_source_that_has_more(edges, n_links):
    edges = np.array([*edges, *((0, item) for item in range(5))])
    train, test = next(LeaveLinksOut(n_links, graph_type="bipartite").split(edges))
    assert not pair_set(edges[train], False) & pair_set(edges[test], False)
    for user in set(edges[:, 0]):
        own, tested = (set(e[e[:, 0] == user, 1]) for e in (edges, edges[test]))
        assert len(tested) == (n_links if len(own) > n_links else 0)


def test_leave_links_out_says_when_there_is_nothing_to_test():
    with pytest.raises(ValueError, match="No source has more"):
        next(LeaveLinksOut().split([(0, 1), (2, 3)]))


def test_the_label_of_a_wide_table_is_about_something_else():
    ring = [(i, (i + step) % 40) for i in range(40) for step in (1, 2, 3)]
    X = pd.DataFrame(ring, columns=["source", "target"]).assign(amount=1.5)
    is_fraud = (np.arange(len(X)) % 30 == 0).astype(int)
    cv = NodeKFold(3, random_state=0)
    for (_, test), (_, expected) in zip(
        cv.split(X, is_fraud), cv.split(X), strict=True
    ):
        assert test.tolist() == expected.tolist()
