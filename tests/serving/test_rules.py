"""Candidates, exclusions and groups apply before the cut to k, also in the metrics."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from graphs import blocks, quick
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from typed_graphs import medicine, shop, triples

from sklearn_sips import BaselinePredictor, LinkPredictor, UnknownNodeWarning
from sklearn_sips.estimators import for_lists_of
from sklearn_sips.metrics import link_report, link_scorer, ndcg_at_k, recall_at_k
from sklearn_sips.utils._records import shallow_copy

EDGES = pd.DataFrame(blocks(), columns=["source", "target"])
TRAIN, TEST = EDGES[EDGES.index % 5 > 0], EDGES[EDGES.index % 5 == 0]
NODE = st.integers(0, 59)
IDS, PAIRS = (
    st.lists(NODE, max_size=70),
    st.lists(st.tuples(st.integers(0, 5), NODE), min_size=1, max_size=150),
)


@pytest.fixture(scope="module")
def embedding():
    return quick(graph_type="directed").fit(TRAIN)


@pytest.fixture(scope="module")
def predictor():
    return quick(LinkPredictor, graph_type="directed", n_candidates=6).fit(TRAIN)


@pytest.fixture(params=["embedding", "predictor", "baseline"])
def model(request):
    if request.param == "baseline":
        return BaselinePredictor("pagerank", graph_type="directed").fit(TRAIN)
    return request.getfixturevalue(request.param)


def names(rule, node, other):
    return other in rule or (node, other) in rule


def brute_force(row, node, k, known, candidates, exclude, group, limit):
    found, counts = [], Counter()
    for other in np.argsort(-row).tolist():
        is_offered = candidates is None or names(candidates, node, other)
        if is_offered and other != node and not names([*known, *exclude], node, other):
            counts[group.get(other)] += 1
            if other not in group or counts[group[other]] <= limit:
                found.append(other)
    return found[:k]


@given(
    candidates=st.none() | IDS | PAIRS,
    exclude=IDS | PAIRS,
    k=st.integers(1, 12),
    groups=st.none() | st.tuples(st.integers(8, 40), st.integers(1, 3)),
    role=st.sampled_from(["source", "target"]),
)
def test_an_embeddings_lists_equal_brute_force(
    embedding, candidates, exclude, k, groups, role
):
    step = 1 if role == "source" else -1
    matrix = embedding.pairwise_similarity(range(60))
    group = {i: i // groups[0] for i in range(2, 60)} if groups else {}
    given_rules = [
        rule and [r[::step] if isinstance(r, tuple) else r for r in rule]
        for rule in (candidates, exclude)
    ]
    top = embedding.recommend(
        range(6),
        k,
        role=role,
        candidates=given_rules[0],
        exclude=given_rules[1],
        groups=group or None,
        max_per_group=groups and groups[1],
    )
    known = [tuple(pair[::step]) for pair in TRAIN.to_numpy().tolist()]
    for node in range(6):
        row = matrix[node] if role == "source" else matrix[:, node]
        own = top[top[role] == node]
        expected = brute_force(
            row, node, k, known, candidates, exclude, group, groups and groups[1]
        )
        assert own["target" if role == "source" else "source"].tolist() == expected
        assert own["rank"].tolist() == list(range(1, len(expected) + 1))


def test_a_list_is_short_only_when_nothing_is_left(model):
    usual = model.recommend([0], 12)
    far = model.recommend([0], 3, exclude=usual)
    assert len(far) == 3
    assert not set(far["target"]) & set(usual["target"])
    brands = pd.Series({i: "near" if i < 58 else i for i in range(60)})
    top = model.recommend([0, 1], 5, groups=brands, max_per_group=1)
    assert [set(own[1:]) - {58, 59} for _, own in top.groupby("source")["target"]] == [
        set()
    ] * 2
    assert len(top) == 6
    own = model.recommend(k=2, candidates={0: [59, 58, 57, 57, 0], 1: [56]})
    assert own["source"].tolist() == [0, 0, 1]
    assert_allclose(
        own["score"], model.similarity(own[["source", "target"]]), rtol=1e-5
    )


def test_a_shortlist_with_nothing_allowed_gives_way_to_other_candidates(predictor):
    shortlist = for_lists_of(predictor, 3).recommend([0], 60)
    assert len(shortlist) == 6
    ids = shortlist["target"].tolist()
    others = sorted(set(predictor.recommend([0], 60)["target"]) - set(ids))
    for rules in (
        {"exclude": ids},
        {"exclude": shortlist},
        {"candidates": others},
        {"candidates": {0: others}},
    ):
        found = predictor.recommend([0], 3, **rules)["target"]
        assert len(found) == found.isin(others).sum() == 3
    last = predictor.recommend([0], 3, exclude=[*ids, *others[1:]])
    assert last["target"].tolist() == others[:1]


def test_ids_and_pairs_are_excluded_together(embedding):
    top = embedding.recommend([0], 6)
    for pairs in (top[2:4], top[2:4].assign(via="x"), {0: top["target"][2:4]}):
        rest = embedding.recommend([0], 2, exclude=[top["target"][:2], pairs])
        assert rest["target"].tolist() == top["target"][4:].tolist()


def test_a_table_that_starts_with_the_targets_is_not_taken_for_pairs():
    orders = TRAIN.set_axis(["customer", "item"], axis="columns")
    model = BaselinePredictor(graph_type="bipartite").fit(orders)
    with pytest.raises(ValueError, match=r"pairs are \['customer', 'item'\]"):
        model.recommend(exclude=pd.DataFrame({"item": [7], "stock": [0]}))


def test_groups_are_limited_across_relations_and_new_targets():
    typed = quick(graph_type="bipartite", max_iter=2).fit(shop())
    untyped = quick(graph_type="bipartite").fit(TRAIN)
    added = [(i, 100 + i) for i in range(30)]
    for model, new in ((typed, {}), (untyped, {"links": added})):
        every = model.recommend(range(20), 200, **new)
        for size in (10, 15, 30):
            group = {i: i // size if i < 100 else i for i in every["target"]}
            within = every.groupby(["source", every["target"].map(group)]).head(1)
            top = model.recommend(range(20), 2, groups=group, max_per_group=1, **new)
            expected = within.groupby("source").head(2)["target"]
            assert top["target"].tolist() == expected.tolist()


def test_a_node_gets_no_list_in_a_relation_that_its_kind_never_has():
    edges = medicine(12)
    ids = pd.Series(edges[["source", "target"]].stack().unique())
    kinds = ids.str.rstrip("0123456789").set_axis(ids)
    top = quick(max_iter=2, node_kinds=kinds).fit(edges).recommend(k=30)
    found = top.assign(source=top["source"].map(kinds), target=top["target"].map(kinds))
    assert triples(found) == {
        ("drug", "binds", "gene"),
        ("drug", "treats", "disease"),
        ("disease", "associates", "gene"),
    }


def test_top_links_and_similar_nodes_take_the_rules(model):
    # With a short shortlist, the best six do not start with the best three.
    model = shallow_copy(model, n_candidates=60)
    best = model.top_links(6)
    rest = model.top_links(3, exclude=best[:3])
    assert (
        rest[["source", "target"]].values.tolist()
        == best[["source", "target"]].values.tolist()[3:]
    )
    node = best["source"][0]
    assert (
        node not in model.top_links(30, exclude=[node])[["source", "target"]].to_numpy()
    )
    assert set(model.top_links(5, candidates=[50, 51])["target"]) <= {50, 51}
    similar = model.most_similar([0], 6)["similar"].tolist()
    for rules in (
        {"exclude": similar[:3]},
        {"exclude": [(0, i) for i in similar[:3]]},
        {"candidates": similar[3:]},
        {"candidates": {0: similar[3:]}},
    ):
        assert model.most_similar([0], 3, **rules)["similar"].tolist() == similar[3:]


def test_an_unknown_node_gets_the_popular_ones_that_are_allowed(embedding):
    popular = embedding.recommend([99], 2)["target"]
    top = embedding.recommend([99], 2, exclude=[(99, i) for i in popular])
    assert len(top) == 2
    assert not set(top["target"]) & set(popular)


def test_an_undirected_pair_is_excluded_for_both_its_nodes():
    model = BaselinePredictor().fit(TRAIN)
    other = model.recommend([0], 1)["target"].item()
    assert (
        other not in model.recommend([0], 60, exclude=[(other, 0)])["target"].tolist()
    )


def test_rules_leave_a_probability_as_it_was(embedding):
    top = embedding.recommend([0], 4, probability=True)
    rest = embedding.recommend([0], 2, exclude=top[:2], probability=True)
    assert_allclose(rest["probability"], top["probability"][2:])


def test_a_typed_pair_is_excluded_in_its_relation_or_in_all():
    model = BaselinePredictor(graph_type="bipartite").fit(shop())
    pair = pd.DataFrame({"source": [0], "relation": "buy", "target": 39})
    both = triples(pair) | triples(pair.assign(relation="view"))
    assert both - triples(model.recommend([0], 99, exclude=pair)) == triples(pair)
    assert not both & triples(model.recommend([0], 99, exclude=[(0, 39)]))


@pytest.mark.parametrize(
    "rules",
    [
        {},
        {"exclude": list(range(0, 60, 3))},
        {"exclude": TEST[::2]},
        {"exclude": [range(0, 60, 3), TEST[::2]]},
        {"candidates": list(range(10, 22))},
        {
            "candidates": [
                (i, (i + j) % 60) for i in range(60) for j in (1, 2, 3, 9, 30)
            ]
        },
        {"links": pd.DataFrame({"source": range(40), "target": range(20, 60)})},
    ],
    ids=lambda rules: "-".join(rules),
)
def test_the_metrics_equal_those_of_the_served_lists(embedding, predictor, rules):
    test = TEST[TEST["source"].isin(TRAIN["source"])]
    gains = 1 / np.log2(np.arange(4) + 2)
    for model in (embedding, predictor):
        top, ndcg, recall = model.recommend(test["source"].unique(), 4, **rules), [], []
        for node, wanted in test.groupby("source")["target"]:
            is_hit = top["target"][top["source"] == node].isin(wanted).to_numpy()
            ndcg.append(gains[: len(is_hit)] @ is_hit / gains[: len(wanted)].sum())
            recall.append(is_hit.sum() / len(wanted))
        assert ndcg_at_k(model, test, k=4, **rules) == pytest.approx(np.mean(ndcg))
        assert recall_at_k(model, test, k=4, **rules) == pytest.approx(np.mean(recall))
        assert link_report(model, test, k=4, **rules)["ndcg@4"] == pytest.approx(
            np.mean(ndcg)
        )
        assert link_scorer("ndcg@4", **rules)(model, test) == pytest.approx(
            np.mean(ndcg)
        )


def test_new_nodes_are_ranked_from_their_links(embedding):
    links = TRAIN.query("source == 0").assign(source=99)
    test = TEST.query("source == 0").assign(source=99)
    top = embedding.recommend([99], 5, links=links)
    expected = test["target"].isin(top["target"]).mean()
    assert expected > 0
    assert recall_at_k(embedding, test, k=5, links=links) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("rules", "error", "message"),
    [
        ({"exclude": ["3"]}, ValueError, "one type"),
        ({"exclude": [("0", "3")]}, ValueError, "one type"),
        ({"exclude": [(0, None)]}, ValueError, "exclude must be ids, or pairs"),
        ({"exclude": [TRAIN, TEST]}, ValueError, "pandas.concat"),
        ({"groups": {1: "a"}}, ValueError, "go together"),
        ({"max_per_group": 2}, ValueError, "go together"),
        ({"groups": {1: "a"}, "max_per_group": 0}, ValueError, "at least 1"),
        ({"groups": {"1": "a"}, "max_per_group": 1}, ValueError, "one type"),
        ({"groups": ["a"], "max_per_group": 1}, TypeError, "Series"),
        (
            {"groups": pd.Series(["a", "b"], [1, 1]), "max_per_group": 1},
            ValueError,
            "two values",
        ),
    ],
)
def test_bad_rules_are_named(embedding, rules, error, message):
    with pytest.raises(error, match=message):
        embedding.recommend([0], **rules)


def test_an_unknown_one_of_a_nodes_own_candidates_is_left_out():
    with pytest.warns(UnknownNodeWarning, match="99"):
        top = BaselinePredictor().fit(TRAIN).recommend(candidates=[(0, 59), (0, 99)])
    assert top["target"].tolist() == [59]
