"""Node features in all their forms, and nodes that arrive late."""

import numpy as np
import pandas as pd
import pytest
from graphs import block_features, blocks, held_out, named, quick
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import FunctionTransformer

from sklearn_sips import SIPSEmbedding
from sklearn_sips.model_selection import NodeKFold, with_non_links

EDGES, FEATURES = blocks(), block_features()
X, Y = with_non_links(EDGES, graph_type="undirected", random_state=0)
HIDDEN = np.isin(X, np.arange(0, 60, 6)).any(axis=1)
TRAIN = X[~HIDDEN & (Y == 1)]
NAMES = [f"n{i:03d}" for i in range(60)]
WORDS = np.eye(12, dtype=int)[np.arange(60) // 5]


@pytest.mark.parametrize(
    "convert",
    [
        lambda a: a.astype(bool),
        lambda a: a.astype(np.float32).tolist(),
        lambda a: pd.DataFrame(a).iloc[::-1],
        lambda a: pd.DataFrame(a).astype(pd.SparseDtype(int, 0)),
        sparse.csr_matrix,
        sparse.csc_array,
        sparse.coo_array,
        sparse.lil_array,
        sparse.dok_array,
        sparse.bsr_array,
    ],
)
def test_any_container_of_the_same_numbers_gives_one_model(convert):
    expected = quick(node_features=WORDS, max_iter=3).fit(EDGES).embedding_
    assert_allclose(
        quick(node_features=convert(WORDS), max_iter=3).fit(EDGES).embedding_,
        expected,
        atol=1e-5,
    )


@pytest.mark.parametrize(
    "features",
    [
        pd.DataFrame(FEATURES * [1e6, 1e-6, 1, 1] + [0, 0, 1e6, 0]).assign(
            constant=7.0
        ),
        pd.Series([f"topic{i // 15} word{i % 7} and so on" for i in range(60)]),
        pd.DataFrame(
            {"club": pd.Categorical(np.arange(60) // 15), "age": np.arange(60) % 9}
        ),
        pd.Series(pd.Categorical([f"{'abcd'[i // 15]}" for i in range(60)])),
        sparse.hstack([sparse.csr_array(WORDS), 1e6 + FEATURES[:, :1]]),
    ],
)
@pytest.mark.usefixtures("short_teacher")
def test_unscaled_numbers_text_and_categories_work_untuned(features):
    model = SIPSEmbedding(node_features=features, random_state=0).fit(TRAIN)
    assert model.score(X[HIDDEN], Y[HIDDEN]) > 0.8


def test_sparse_features_are_never_made_dense():
    huge = sparse.csr_array(
        (np.ones(60), (np.arange(60), np.arange(60) // 15)), shape=(200_000, 50_000)
    )
    model = quick(node_features=huge, hidden_layer_sizes=4, max_iter=2).fit(EDGES)
    assert model.embedding_.shape == (200_000, 6)


def test_a_useless_feature_does_no_harm_unless_offsets_are_off():
    train, pairs, labels = held_out(EDGES)
    useless = np.eye(3)[np.arange(60) % 3]
    plain, auto, off = (
        SIPSEmbedding(random_state=0, **params).fit(train).score(pairs, labels)
        for params in (
            {"encoder": "table"},
            {"node_features": useless, "encoder": "network"},
            {"node_features": useless, "encoder": "network", "node_offsets": False},
        )
    )
    assert auto > plain - 0.03
    assert off < 0.65


def test_the_transformer_is_fitted_on_linked_nodes_only_and_is_tunable():
    class Spy(FunctionTransformer):
        def fit(self, X, y=None):
            seen.append(list(X.index))
            return self

    seen = []
    quick(node_features=pd.DataFrame(FEATURES), feature_transformer=Spy()).fit(TRAIN)
    assert seen == [np.unique(TRAIN).tolist()]
    model = quick(node_features=FEATURES, feature_transformer=PCA())
    search = GridSearchCV(
        model, {"feature_transformer__n_components": [1, 3]}, cv=NodeKFold(3)
    ).fit(EDGES)
    assert search.best_params_ == {"feature_transformer__n_components": 3}


def test_a_late_node_is_scored_like_one_that_was_there_without_links():
    table = pd.DataFrame(FEATURES, index=NAMES, columns=list("abcd"))
    model = quick(node_features=table, handle_unknown="error").fit(named(TRAIN))
    late = table.loc[["n006"], ::-1].set_axis(["new"])
    assert_allclose(
        model.embed(["new"], node_features=late), model.embed(["n006"]), atol=1e-6
    )
    assert_allclose(
        model.predict_proba([("new", "n001"), ("n020", "new")], node_features=late),
        model.predict_proba([("n006", "n001"), ("n020", "n006")]),
        atol=1e-5,
    )
    assert set(model.recommend(["new"], 5, node_features=late)["target"]) <= set(
        NAMES[:15]
    )
    assert "new" not in model.nodes_
    with pytest.raises(ValueError, match="these differ: 'a'"):
        model.embed(["new"], node_features=late.drop(columns="a"))


@pytest.mark.parametrize(
    "sides",
    [["node_features"], ["target_features"], ["node_features", "target_features"]],
)
def test_a_bipartite_graph_takes_features_on_either_side(sides):
    edges = np.vstack([EDGES, EDGES[:, ::-1]])
    model = quick(
        graph_type="bipartite", max_iter=30, **dict.fromkeys(sides, FEATURES)
    ).fit(edges)
    for side in sides:
        late = {side: pd.DataFrame(FEATURES[:1], index=[100])}
        pairs = np.column_stack([np.full(60, 100), np.arange(60)])[
            :, :: 1 if side == "node_features" else -1
        ]
        h = model.similarity(pairs, **late)
        assert h[:15].min() > np.median(h[15:])


@pytest.mark.parametrize(
    ("features", "message"),
    [
        (FEATURES[:58], "no row for the nodes 58, 59"),
        (pd.DataFrame(FEATURES, index=[*range(59), 3]), "repeats 3"),
        (
            np.where(np.arange(60)[:, None] == 7, np.nan, FEATURES),
            "NaN or infinite values for the nodes 7",
        ),
        (pd.DataFrame({"x": [1.0] * 59 + [np.inf]}), "infinite"),
        (np.ones((60, 0)), "one row of features"),
    ],
)
def test_bad_features_are_refused_with_the_cause(features, message):
    with pytest.raises(ValueError, match=message):
        SIPSEmbedding(node_features=features).fit(EDGES)


def test_late_features_need_a_model_with_features():
    with pytest.raises(ValueError, match="fitted without features"):
        quick().fit(EDGES).embed([99], node_features=np.ones((100, 2)))


def test_features_are_not_modified():
    features = sparse.csr_array(WORDS * 3.0)
    quick(node_features=features).fit(EDGES)
    assert_array_equal(features.toarray(), WORDS * 3.0)
