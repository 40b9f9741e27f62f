import numpy as np
import pandas as pd
import pytest
from graphs import quick
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from sklearn_sips import BaselinePredictor, EdgeTransformer, LinkPredictor, load, save
from sklearn_sips.cli import main
from sklearn_sips.datasets import read_edge_list
from sklearn_sips.metrics import recall_at_k, suggestion_report
from sklearn_sips.model_selection import with_non_links

RNG = np.random.default_rng(0)
USER, ITEM = np.nonzero(
    RNG.random((60, 40)) < np.kron(np.eye(2) / 2, np.ones((30, 20)))
)
STARS = pd.DataFrame(
    {"user": USER, "item": ITEM, "rating": RNG.choice([1, 4, 5, 5], len(USER))}
)


def table(ratings, **columns):
    return pd.DataFrame(
        {"user": 0, "item": range(len(ratings)), "rating": ratings, **columns}
    )


@pytest.fixture(scope="module", params=["baseline", "embedding", "ranker"])
def model(request):
    found = {
        "baseline": BaselinePredictor("knn"),
        "embedding": quick(),
        "ranker": quick(LinkPredictor),
    }[request.param]
    return found.fit(pd.concat([STARS, table([1, 2]).assign(user=99)]))


@pytest.mark.parametrize(
    ("ratings", "dislike_below", "liked"),
    [
        ([1, 2, 3, 4, 5], "auto", [3, 4, 5]),
        ([4, 5, 4], "auto", [4, 5, 4]),
        ([0.5, 2.5, 3], "auto", [3]),
        ([0, 0.4, 0.6, 1], "auto", [0.6, 1]),
        ([1, 5, 6, 10], "auto", [6, 10]),
        ([-10, -1, 1, 10], "auto", [1, 10]),
        ([20, 80], "auto", [80]),
        ([1, 3, 5], 4, [5]),
        ([1, 3, 5], None, [1, 3, 5]),
    ],
)
def test_ratings_from_the_middle_of_the_scale_are_links(ratings, dislike_below, liked):
    model = BaselinePredictor(dislike_below=dislike_below).fit(table(ratings))
    assert_allclose(model.adjacency_.data, liked)


@settings(max_examples=25, deadline=None)
@given(
    st.lists(st.tuples(st.integers(0, 2), st.integers(1, 5)), min_size=2), st.booleans()
)
def test_the_later_rating_counts(rows, is_timed):
    items, ratings = np.array([*rows, (3, 5)]).T
    X = table(ratings, item=items, **{"time": range(len(items))} if is_timed else {})
    last = X.groupby("item")["rating"].last()
    whole = BaselinePredictor(half_life=None).fit(X[::-1] if is_timed else X)
    parts = BaselinePredictor(half_life=None).fit(X.iloc[[0, -1]]).partial_fit(X[1:-1])
    for model in whole, parts:
        weights = pd.Series(model.adjacency_.toarray()[0], model.target_nodes_)
        assert weights.sort_index().tolist() == last.where(last >= 3, 0).tolist()


def test_a_dislike_is_never_suggested(model):
    assert (
        model.recommend(k=40)
        .merge(STARS, left_on=["source", "target"], right_on=["user", "item"])
        .empty
    )


def test_a_user_with_only_dislikes_gets_what_is_popular(model):
    likes = STARS.query("rating > 2 and item > 1")["item"].value_counts()
    fitted = model.recommend([99], 5)["target"]
    later = model.recommend([100], 5, links=table([1, 1]).assign(user=100))["target"]
    lists = model.recommend([99], 5)
    assert_allclose(
        lists["score"], model.similarity(lists[["source", "target"]]), atol=1e-5
    )
    assert likes[fitted].tolist() == likes[later].tolist() == likes[:5].tolist()


def test_a_dislike_in_links_lowers_similar_items(model, tmp_path):
    likes = table([5, 5, 5, 5], user=100, item=[2, 3, 22, 23])
    both = pd.concat([likes, table([1], user=100, item=[4])])
    save(model, tmp_path / "model")
    before, after = (
        load(tmp_path / "model")
        .recommend([100], 40, links=links)
        .set_index("target")["score"]
        for links in (likes, both)
    )
    lost = (before - after).dropna()
    assert 4 not in after
    assert model.similarity([(100, 4)], links=both) < model.similarity(
        [(100, 4)], links=likes
    )
    assert (lost[lost.index < 20] > 0).all()
    assert_allclose(lost[lost.index >= 20], 0, atol=1e-6)
    assert_allclose(
        model.pairwise_similarity([100], after.index.tolist(), links=both)[0],
        after,
        atol=1e-5,
    )


def test_dislikes_are_no_test_links():
    model = BaselinePredictor("knn").fit(STARS[::2])
    test = STARS[1::2]
    liked = test.query("rating > 2")[["user", "item"]]
    assert recall_at_k(model, test) == recall_at_k(model, liked)
    assert model.score(test) == model.score(liked)
    lists = model.recommend()
    assert suggestion_report(lists, test).equals(suggestion_report(lists, liked))
    assert with_non_links(STARS, random_state=0)[1].sum() == (STARS["rating"] > 2).sum()


def test_a_transformer_does_not_read_the_ratings_that_it_may_predict():
    step = EdgeTransformer(BaselinePredictor(), cv=2)
    assert (
        step.fit_transform(STARS) == step.fit_transform(STARS[["user", "item"]])
    ).all()


@pytest.mark.parametrize(
    ("ratings", "dislike_below", "message"),
    [
        ([1, 2], "auto", "under 3"),
        ([5, np.nan], "auto", "row 1"),
        ([5], "3", "dislike_below"),
    ],
)
def test_bad_ratings_are_refused(ratings, dislike_below, message):
    with pytest.raises(ValueError, match=message):
        BaselinePredictor(dislike_below=dislike_below).fit(table(ratings))


@pytest.mark.parametrize("stray", [-1, 6, 99])
def test_a_stray_rating_sets_no_scale(stray):
    X = STARS.assign(rating=STARS["rating"].mask(STARS.index == 7, stray))
    with pytest.raises(ValueError, match="scale is unclear"):
        BaselinePredictor().fit(X)


def test_ratings_are_not_taken_for_weights():
    model = BaselinePredictor().fit(STARS)
    assert model.dislike_below_ == 3
    for call in model.partial_fit, BaselinePredictor(dislike_below=3).fit:
        with pytest.raises(ValueError, match="name their column 'rating'"):
            call([(0, 39, 1)])


def test_a_lone_1_needs_a_scale():
    model = BaselinePredictor().fit(STARS[["user", "item"]])
    with pytest.raises(ValueError, match="best or the worst"):
        model.recommend([0], links=table([1]))
    with pytest.raises(ValueError, match="best or the worst"):
        model.partial_fit(table([1]))


def test_a_later_file_brings_the_first_ratings(tmp_path):
    path, stored = tmp_path / "links.csv", str(tmp_path / "model")
    STARS[["user", "item"]].to_csv(path, index=False)
    assert (
        main(["fit", str(path), "--model", stored, "--embedding=ips", "--components=4"])
        == 0
    )
    path.write_text("user,item,rating\n0,39,1\n0,38,5\n")
    assert main(["update", stored, str(path)]) == 0
    assert load(stored).adjacency_.nnz == len(STARS) + 1


def test_the_reader_and_the_command_keep_ratings(tmp_path, capsys):
    path, stored = tmp_path / "stars.csv", str(tmp_path / "model")
    STARS.rename(columns={"rating": "Stars"}).assign(price=9.5).to_csv(
        path, index=False
    )
    assert read_edge_list(path)["rating"].tolist() == STARS["rating"].tolist()
    assert list(read_edge_list(path, weight="Stars"))[2:] == ["weight"]
    fit = [
        "fit",
        str(path),
        "--model",
        stored,
        "--embedding",
        "sips",
        "--components",
        "4",
    ]
    assert main([*fit, "--dislike-below", "4.5"]) == 0
    assert (
        f"{(STARS['rating'] < 5).sum()} more rows are dislikes"
        in capsys.readouterr().err
    )
    path.write_text("user,item,Stars\n0,39,4\n")
    assert main(["update", stored, str(path)]) == 0
    assert load(stored).adjacency_.nnz == (STARS["rating"] == 5).sum()
    assert main(["suspicious", stored, "-k", "3"]) == 0
    assert len(capsys.readouterr().out.splitlines()) == 4
