"""One suite for every estimator of edge lists.

scikit-learn's own checks run where they apply. Each that does not is listed with its
reason and with the edge-list test that stands in for it.
"""

import copy
import inspect
import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn
import skops.io
from graphs import (
    EMBEDDINGS,
    ENCODERS,
    GraphNetworkSIPS,
    SpectralIPDS,
    block_features,
    blocks,
    held_out,
    named,
    pair_set,
    quick,
)
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import estimator_checks_generator

from sklearn_sips import (
    BaselinePredictor,
    IPDSEmbedding,
    LinkPredictor,
    SIPSEmbedding,
    UnknownNodeWarning,
)
from sklearn_sips.model_selection import with_non_links

EDGES = blocks()
X, Y = with_non_links(EDGES, graph_type="undirected", random_state=0)
ESTIMATORS = [*EMBEDDINGS, SpectralIPDS, GraphNetworkSIPS, LinkPredictor]
METHODS = ("decision_function", "predict", "predict_proba", "similarity", "transform")

WIDTH = "X is no edge list: it has other widths, fractions as ids, or zero weights"
LABELS = "y must be 0 or 1"
WORDING = "the error is raised, in words about edge lists"
STAND_INS = {
    "test_fit_score_and_partial_fit_take_labels": (
        WIDTH,
        ["fit_score_takes_y", "fit2d_1sample"],
    ),
    "test_fit_and_queries_change_no_parameter": (
        WIDTH,
        ["dont_overwrite_parameters", "dict_unchanged"],
    ),
    "test_other_widths_are_refused": (
        WIDTH,
        [
            "n_features_in",
            "n_features_in_after_fitting",
            "transformer_general",
            "fit2d_predict1d",
            "fit2d_1feature",
            "estimators_empty_data_messages",
        ],
    ),
    "test_any_container_and_type_of_ids_gives_one_model": (
        WIDTH,
        [
            "positive_only_tag_during_fit",
            "estimators_dtypes",
            "dtype_object",
            "f_contiguous_array_estimator",
            "classifier_data_not_an_array",
            "array_api_input",
            "supervised_y_2d",
        ],
    ),
    "test_sample_weight_of_two_is_a_repeated_row": (
        WIDTH,
        [
            "sample_weights_pandas_series",
            "sample_weights_not_an_array",
            "sample_weights_list",
            "sample_weights_not_overwritten",
            "sample_weight_equivalence_on_dense_data",
        ],
    ),
    "test_bad_sample_weights_are_refused": (
        WIDTH,
        ["sample_weights_shape", "all_zero_sample_weights_error"],
    ),
    "test_missing_and_unusable_ids_are_refused": (
        WORDING,
        ["complex_data", "estimators_nan_inf"],
    ),
    "test_a_pipeline_of_one_step_is_the_estimator": (WIDTH, ["pipeline_consistency"]),
    "test_stored_models_score_the_same": (WIDTH, ["estimators_pickle"]),
    "test_only_zero_and_one_are_labels": (
        LABELS,
        [
            "classifiers_one_label",
            "classifiers_one_label_sample_weights",
            "classifiers_classes",
            "classifiers_regression_target",
            "classifier_not_supporting_multiclass",
        ],
    ),
    "test_n_iter_counts_epochs": (
        WIDTH,
        ["non_transformer_estimators_n_iter", "transformer_n_iter"],
    ),
    "test_the_pair_methods_agree": (WIDTH, ["decision_proba_consistency"]),
    "test_a_pair_scores_the_same_in_any_batch": (
        WIDTH,
        ["methods_sample_order_invariance", "methods_subset_invariance"],
    ),
    "test_fit_transform_hides_coin_toss_labels": (
        "with y, fit_transform is cross-fitted, like TargetEncoder's",
        ["transformer_data_not_an_array"],
    ),
    "test_held_out_links_are_predicted": (
        "blobs rounded to ids are no graph",
        ["classifiers_train"],
    ),
}
INAPPLICABLE = {f"check_{name}" for _, names in STAND_INS.values() for name in names}
if sklearn.__version__.startswith("1.6."):  # It gave these three classes.
    INAPPLICABLE |= {
        "check_estimators_overwrite_params",
        "check_estimators_fit_returns_self",
        "check_readonly_memmap_input",
        "check_estimators_partial_fit_n_features",
        "check_fit_check_is_fitted",
    }

every = pytest.mark.parametrize("cls", ESTIMATORS)
every_embedding = pytest.mark.parametrize(
    "cls", [*EMBEDDINGS, SpectralIPDS, GraphNetworkSIPS]
)


@pytest.fixture(scope="module", params=ESTIMATORS)
def fitted(request):
    return quick(request.param).fit(EDGES)


def methods(model):
    return [getattr(model, name) for name in METHODS if hasattr(model, name)]


@every
@pytest.mark.usefixtures("short_teacher")
def test_scikit_learns_checks(cls):
    ran = 0
    for estimator, check in estimator_checks_generator(quick(cls, max_iter=2)):
        if check.func.__name__ not in INAPPLICABLE:
            check(estimator)
            ran += 1
    assert ran > (14 if sklearn.__version__.startswith("1.6.") else 20)


def test_every_stand_in_exists():
    assert set(STAND_INS) <= set(globals())


@every
def test_help_shows_every_parameter(cls):
    assert all(f"\n{name} : " in cls.__doc__ for name in cls().get_params(deep=False))


@every
@pytest.mark.usefixtures("short_teacher")
def test_fit_score_and_partial_fit_take_labels(cls):
    model = quick(cls).fit(X, Y)
    assert model.score(X, Y) == roc_auc_score(Y, model.decision_function(X))
    if hasattr(model, "partial_fit"):
        assert 99 in model.partial_fit([(0, 99), (20, 99)], [1, 0]).nodes_
        assert np.isfinite(quick(cls).fit([(0, 1)]).similarity([(0, 1)])).all()
    if cls is not LinkPredictor:
        assert np.isfinite(quick(cls).fit([(0, 1)]).embedding_).all()


@every
@pytest.mark.usefixtures("short_teacher")
def test_fit_and_queries_change_no_parameter(cls):
    model = quick(cls, node_features=block_features())
    before = joblib.hash(model.get_params())
    model.fit(EDGES)
    assert joblib.hash(model.get_params()) == before
    assert all(
        n.endswith("_") or n.startswith("_")
        for n in set(vars(model)) - set(model.get_params())
    )
    state = dict(vars(model))
    for method in methods(model):
        method(X)
    assert vars(model).keys() == state.keys()
    assert all(vars(model)[name] is value for name, value in state.items())


def test_other_widths_are_refused(fitted):
    assert fitted.n_features_in_ == 2
    for call in [clone(fitted).fit, *methods(fitted)]:
        for bad in (X[:, :1], np.hstack([X, X]), X[0], X[:0]):
            with pytest.raises(ValueError, match="one row per pair"):
                call(bad)


@every
@pytest.mark.usefixtures("short_teacher")
def test_any_container_and_type_of_ids_gives_one_model(cls):
    model = quick(cls, max_iter=2)
    expected = model.fit(X, Y).decision_function(X)
    read_only = X.copy()
    read_only.flags.writeable = False
    for pairs, labels in [
        (X.tolist(), Y.tolist()),
        (np.asfortranarray(X, dtype=np.float32), Y[:, None]),
        (X.astype(object) - 7, Y.astype(bool)),
        (read_only, pd.Series(Y)),
        (named(X), Y),
    ]:
        assert_array_equal(
            clone(model).fit(pairs, labels).decision_function(pairs), expected
        )


@every
@pytest.mark.usefixtures("short_teacher")
def test_sample_weight_of_two_is_a_repeated_row(cls):
    weight = pd.Series(np.arange(len(EDGES)) % 2 + 1.0)
    weighted = quick(cls).fit(EDGES, sample_weight=weight).similarity(X)
    assert_array_equal(weight, np.arange(len(EDGES)) % 2 + 1.0)
    assert not np.allclose(weighted, quick(cls).fit(EDGES).similarity(X))
    if cls in EMBEDDINGS:
        assert_allclose(
            weighted, quick(cls).fit(EDGES.repeat(weight.astype(int), 0)).similarity(X)
        )


@every
@pytest.mark.parametrize("weight", [[1, 1, 1], [0, 0], [1, -1], [1, np.nan], [[1, 1]]])
def test_bad_sample_weights_are_refused(cls, weight):
    with pytest.raises(ValueError, match="sample_weight"):
        cls().fit([(0, 1), (1, 2)], sample_weight=weight)


@pytest.mark.parametrize("bad", [None, np.nan, np.inf, "", 1j, 0.5])
def test_missing_and_unusable_ids_are_refused(fitted, bad):
    for call in [clone(fitted).fit, *methods(fitted)]:
        with pytest.raises(ValueError, match=r"second column of X .* row 1"):
            call([(0, 1), (2, bad)])


def test_a_pipeline_of_one_step_is_the_estimator(fitted):
    pipeline = make_pipeline(clone(fitted)).fit(EDGES)
    assert pipeline.score(EDGES) == fitted.score(EDGES)
    assert_array_equal(pipeline.predict_proba(X), fitted.predict_proba(X))


def test_stored_models_score_the_same(fitted, tmp_path):
    joblib.dump(fitted, tmp_path / "model")
    stored = skops.io.dumps(fitted)
    needed = skops.io.get_untrusted_types(data=stored)
    assert sum(name.startswith("sklearn_sips") for name in needed) <= 2
    for twin in (
        pickle.loads(pickle.dumps(fitted)),
        joblib.load(tmp_path / "model", mmap_mode="r"),
        skops.io.loads(stored, trusted=needed),
        copy.deepcopy(fitted),
    ):
        assert vars(twin).keys() == vars(fitted).keys()
        assert_array_equal(twin.predict_proba(X), fitted.predict_proba(X))
        pd.testing.assert_frame_equal(twin.recommend([0, 1]), fitted.recommend([0, 1]))


@every
@pytest.mark.usefixtures("short_teacher")
def test_only_zero_and_one_are_labels(cls):
    for labels in (Y * 2 - 1, Y * 3, Y * 0.5, np.where(Y, "yes", "no")):
        with pytest.raises(ValueError, match="'weight'"):
            cls().fit(X, labels)
    with pytest.raises(ValueError, match="no links"):
        cls().fit(X, 0 * Y)
    assert_array_equal(quick(cls).fit(EDGES, np.ones(len(EDGES))).classes_, [0, 1])


@every_embedding
def test_n_iter_counts_epochs(cls):
    model = quick(cls, max_iter=7).fit(EDGES)
    assert model.n_iter_ == len(model.loss_curve_) == len(model.net_.history) == 7
    assert model.loss_curve_[-1] < model.loss_curve_[0]


def test_the_pair_methods_agree(fitted):
    h, z = fitted.similarity(X), fitted.decision_function(X)
    slope, intercept = np.polyfit(h, z, 1)
    assert slope > 0
    assert_allclose(z, slope * h + intercept, atol=1e-8)
    assert_allclose(
        fitted.predict_proba(X), np.column_stack([1 - expit(z), expit(z)]), atol=1e-12
    )
    assert_array_equal(fitted.predict(X), z > 0)
    assert_allclose(
        fitted.pairwise_similarity(X[:20, 0], X[:20, 1]).diagonal(), h[:20], atol=1e-8
    )


def test_a_pair_scores_the_same_in_any_batch(fitted):
    order = np.random.default_rng(0).permutation(len(X))
    for method in methods(fitted):
        whole = method(X)
        assert_allclose(method(X[order]), whole[order], atol=1e-12)
        assert_allclose(method(X[5:6]), whole[5:6], atol=1e-12)
        assert_allclose(method(X[:, ::-1]), whole, atol=1e-8)
        assert_array_equal(method(np.column_stack([X, -np.ones(len(X))])), whole)


@every
def test_held_out_links_are_predicted(cls):
    train, pairs, labels = held_out(EDGES)
    model = cls(random_state=0).fit(train)
    assert model.score(pairs, labels) > 0.85
    assert (model.predict(pairs) == labels).mean() > 0.75


@pytest.mark.parametrize("cls", EMBEDDINGS)
@pytest.mark.parametrize("loss", ["softmax", "logistic", "poisson"])
@pytest.mark.parametrize("graph_type", ["undirected", "directed", "bipartite"])
def test_every_loss_learns_every_kind_of_graph(cls, loss, graph_type):
    edges = EDGES if graph_type == "undirected" else np.vstack([EDGES, EDGES[:, ::-1]])
    train, pairs, labels = held_out(edges, graph_type=graph_type)
    model = quick(
        cls, loss=loss, graph_type=graph_type, max_iter=60 if loss == "poisson" else 35
    ).fit(train)
    assert model.score(pairs, labels) > 0.8


@every
def test_unseen_nodes_are_scored_from_their_features(cls):
    hidden = np.isin(X, np.arange(0, 60, 6)).any(axis=1)
    model = quick(cls, node_features=block_features(), max_iter=30).fit(
        X[~hidden & (Y == 1)]
    )
    assert model.score(X[hidden], Y[hidden]) > 0.8


def test_unknown_ids_follow_handle_unknown(fitted):
    model, pairs = copy.deepcopy(fitted), [(0, 1), (0, 777), ("x", "y")]
    for method in methods(model):
        model.set_params(handle_unknown="ignore")
        assert np.isfinite(method(pairs)).all()
        model.set_params(handle_unknown="warn")
        with pytest.warns(UnknownNodeWarning, match="777, 'x', 'y'"):
            assert len(method(pairs)) == 3
        model.set_params(handle_unknown="error")
        with pytest.raises(ValueError, match="777, 'x', 'y'"):
            method(pairs)
    labelled = [(0, 58), (1, 57), (2, 56), (3, 55)], [1, 1, 0, 0]
    with_unknown = [*labelled[0], (0, 777), (20, 778)], [*labelled[1], 1, 0]
    lenient = copy.deepcopy(model).set_params(handle_unknown="ignore")
    assert model.score(*with_unknown) == model.score(*labelled)
    assert model.score(*labelled) == roc_auc_score(
        labelled[1], lenient.similarity(labelled[0])
    )
    assert lenient.predict_proba([("x", "y")])[0, 1] <= 0.5
    with pytest.raises(ValueError, match="777"):
        model.recommend([0, 777])


@every
def test_an_unfitted_estimator_says_so(cls):
    model = cls()
    for method in [*methods(model), model.score]:
        with pytest.raises(NotFittedError):
            method(X)
    for method in (model.recommend, model.pairwise_similarity):
        with pytest.raises(NotFittedError):
            method([0])


@every_embedding
@pytest.mark.usefixtures("short_teacher")
def test_transform_sums_to_the_similarity_and_has_names(cls):
    pairs = named(X).set_axis(np.arange(len(X)) + 5)
    model = quick(cls).set_output(transform="pandas").fit(named(EDGES))
    terms = model.transform(pairs)
    assert_allclose(
        terms.sum(axis=1) - getattr(model, "gamma_", 0),
        model.similarity(pairs),
        atol=1e-8,
    )
    assert list(terms.columns) == list(model.get_feature_names_out())
    assert terms.index.equals(pairs.index)
    assert model.embedding_.shape == (60, 6)
    assert_array_equal(model.embed(["n003", "n001"]), model.embedding_[[3, 1]])


NEW_DATA = "node_features", "target_features", "links"


@pytest.mark.parametrize("cls", [SIPSEmbedding, LinkPredictor, BaselinePredictor])
def test_every_question_takes_new_data_and_every_fit_takes_weights(cls):
    checked = 0
    for name, method in inspect.getmembers(cls, inspect.isfunction):
        parameters = inspect.signature(method).parameters
        if name in ("fit", "partial_fit", "score"):
            assert "sample_weight" in parameters, name
        if (
            "fit" not in name
            and name not in ("forget", "suspicious_links")
            and name[0] != "_"
            and {"X", "nodes", "sources", "k"} & set(parameters)
        ):
            assert set(NEW_DATA) <= set(parameters), name
            checked += 1
    assert checked >= 10


@pytest.mark.parametrize(
    "cls", [SIPSEmbedding, SpectralIPDS, GraphNetworkSIPS, LinkPredictor]
)
@pytest.mark.usefixtures("short_teacher")
def test_new_data_means_the_same_to_every_method(cls):
    table, edges = block_features(), np.vstack([EDGES, EDGES[:, ::-1]])
    model = quick(
        cls, graph_type="bipartite", node_features=table, target_features=table
    )
    model.fit(edges).set_params(handle_unknown="error")
    new = {
        "node_features": pd.DataFrame(table[:1], [70]),
        "target_features": pd.DataFrame(table[-1:], [80]),
        "links": [(71, 1), (71, 2), (50, 81), (51, 81)],
    }
    h = model.pairwise_similarity([70, 71], [80, 81, 3], **new)
    pairs, y = [(70, 80), (71, 3), (70, 81), (71, 81)], [0, 1, 1, 0]
    assert model.score(pairs, y, **new) == roc_auc_score(
        y, h[[0, 1, 0, 1], [0, 2, 1, 1]]
    )
    assert len(model.most_similar([80, 81], 2, role="target", **new)) == 4
    assert set(model.explain(pairs, **new).via) <= {1, 2}
    best = model.top_links(62 * 62, **new)
    assert {(70, 80), (71, 81)} <= pair_set(best.iloc[:, :2], False)
    assert (71, 1) not in pair_set(best.iloc[:, :2], False)
    if cls is not LinkPredictor:
        products = (
            model.query_vectors([70, 71], **new)
            @ model.key_vectors([80, 81, 3], **new).T
        )
        assert_allclose(products, h, atol=1e-8)
        assert model.embed([80], role="target", **new).shape == (1, 6)


#: For each parameter, a value that differs from the one that `quick` gives it.
OTHER_VALUES = {
    "n_components": 7,
    "hidden_layer_sizes": 5,
    "activation": "tanh",
    "dropout": 0.3,
    "node_offsets": False,
    "loss": "poisson",
    "alpha": 0.01,
    "n_negative_samples": 3,
    "learning_rate_init": 0.003,
    "batch_size": 16,
    "max_iter": 3,
    "early_stopping": True,
    "validation_fraction": 0.3,
    "n_iter_no_change": 1,
    "negative_components": 3,
    "half_life": 5,
    "graph_type": "directed",
    "node_features": block_features(seed=1),
    "feature_transformer": PCA(2),
    "target_features": block_features(),
    "target_feature_transformer": PCA(2),
    "random_state": 1,
    "embedding": "drop",
    "classifier": LogisticRegression(solver="newton-cholesky"),
    "hidden_fraction": 0.3,
    "n_repeats": 3,
    "link_share": 0.1,
    "n_candidates": 5,
    "strategy": "knn",
    "node_kinds": pd.Series({0: "the others have none"}),
    "parallel_links": False,
}
#: These say how to run or to go on, and must not change a fit. They have their own
#: tests.
NO_EFFECT_ON_A_FIT = {
    *("verbose", "n_jobs", "n_threads", "device", "skorch_callbacks"),
    *("warm_start", "handle_unknown", "encoder", "dislike_below"),
}


@pytest.mark.parametrize(
    "model",
    [
        *(quick(IPDSEmbedding, encoder=name, max_iter=2) for name in ENCODERS),
        quick(IPDSEmbedding, node_features=block_features(), max_iter=2),
        quick(IPDSEmbedding, n_components=8, max_iter=1),
        quick(LinkPredictor, max_iter=2),
        BaselinePredictor(handle_unknown="ignore"),
    ],
    ids=[*ENCODERS, "features", "auto", "predictor", "baseline"],
)
@pytest.mark.usefixtures("short_teacher")
def test_each_parameter_changes_the_result_or_is_named(model):
    usual = clone(model).fit(EDGES).decision_function(X)
    for name in model.get_params(deep=False).keys() - NO_EFFECT_ON_A_FIT:
        changed = clone(model).set_params(**{name: OTHER_VALUES[name]})
        try:
            changed.fit(EDGES)  # A warning is raised, as all are in these tests.
        except (ValueError, UserWarning) as error:
            message = str(error)
            assert name in message
        else:
            # The last epoch may well be the best, and then only its scores show.
            watched = getattr(changed, "validation_scores_", None)
            assert watched or not np.allclose(changed.decision_function(X), usual), name


@every_embedding
@pytest.mark.usefixtures("short_teacher")
def test_fit_transform_hides_coin_toss_labels(cls):
    rng = np.random.default_rng(0)
    pairs = np.unique(np.sort(rng.integers(60, size=(500, 2))), axis=0)
    pairs = pairs[pairs[:, 0] != pairs[:, 1]]
    y = rng.integers(2, size=len(pairs))
    # Each pair comes in both directions, and the two must share a fold.
    pairs, y = np.vstack([pairs, pairs[:, ::-1]]), np.tile(y, 2)
    model = quick(cls, n_components=8)
    columns = model.fit_transform(pairs, y)
    assert columns.shape == model.transform(pairs).shape
    assert roc_auc_score(y, columns.sum(axis=1)) == pytest.approx(0.5, abs=0.08)
    if model.encoder_ != "spectral":  # A few eigenvectors memorise nothing.
        assert roc_auc_score(y, model.transform(pairs).sum(axis=1)) > 0.6
    assert_array_equal(model.fit_transform(EDGES), model.transform(EDGES))
