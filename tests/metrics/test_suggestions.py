import numpy as np
import pandas as pd
import pytest
from graphs import blocks, quick

from sklearn_sips.metrics import link_report, suggestion_report

LISTS = pd.DataFrame(
    [("ann", "jam", 2), ("ann", "tea", 1), ("ann", "egg", 3), ("bob", "egg", 1)],
    columns=["source", "target", "rank"],
)
TEST = [("ann", "jam"), ("ann", "jam"), ("ann", "egg"), ("bob", "tea"), ("cy", "tea")]
TRAIN = [("ann", "ham"), ("bob", "jam"), ("cy", "jam"), ("cy", "egg"), ("di", "oil")]


def test_the_figures_are_those_worked_out_by_hand():
    report = suggestion_report(LISTS, [*TEST, ("new", "tea")], 2, TRAIN)
    second = 1 / np.log2(3)
    assert report.to_dict() == pytest.approx(
        {
            "ndcg@2": second / (1 + second) / 3,
            "recall@2": 1 / 2 / 3,
            "precision@2": 1 / 2 / 3,
            "hit_rate@2": 1 / 3,
            "coverage@2": 2 / 4,
            "novelty@2": ((2 + 1) / 2 + 2) / 2,
            "n_nodes": 3,
            "n_nodes_without_list": 1,
            "n_nodes_left_out": 1,
        }
    )


def test_a_repeated_target_counts_once_and_no_list_scores_zero():
    twice = pd.concat([LISTS, LISTS.assign(rank=LISTS["rank"] + 3)])
    assert suggestion_report(twice, TEST).equals(suggestion_report(LISTS, TEST))
    report = suggestion_report(LISTS[:0], TEST)
    assert report[["ndcg@10", "n_nodes_without_list"]].tolist() == [0, 3]


def test_a_typed_suggestion_is_a_hit_only_in_its_relation():
    test = pd.DataFrame({"source": "ann", "relation": ["buy", "view"], "target": "tea"})
    report = suggestion_report(LISTS.assign(relation="buy"), test)
    assert report[["recall@10", "n_nodes"]].tolist() == [0.5, 2]


@pytest.mark.parametrize("graph_type", ["undirected", "directed", "bipartite"])
def test_a_models_lists_score_what_the_model_does(graph_type):
    is_test = np.arange(len(edges := blocks())) % 5 == 0
    train, test = edges[~is_test], edges[is_test]
    model = quick(graph_type=graph_type).fit(train)
    report = suggestion_report(
        model.recommend(k=4), test, 4, train, graph_type=graph_type
    )
    expected = link_report(model, test, k=4)
    for name in ("ndcg@4", "recall@4", "precision@4", "n_nodes", "n_nodes_left_out"):
        assert report[name] == pytest.approx(expected[name])


@pytest.mark.parametrize(
    ("lists", "message"),
    [
        (LISTS.rename(columns={"source": "user_id"}), "DataFrame.rename"),
        (LISTS.assign(rank=LISTS["rank"] - 1), "from 1; got 0"),
        (LISTS.assign(rank=[1, None, 2, 1]), "from 1; got nan"),
        (LISTS.assign(rank=1), "'ann' has several targets of rank 1"),
        (LISTS.assign(target=[1, 2, 3, 4]), "one type"),
        (LISTS.assign(target=None), "suggestions is no table of pairs"),
        (LISTS.assign(relation="buy"), "X needs one too"),
    ],
)
def test_bad_lists_are_named(lists, message):
    with pytest.raises(ValueError, match=message):
        suggestion_report(lists, TEST)
