import io
import subprocess
import sys
from xml.etree import ElementTree

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from graphs import EMBEDDINGS, blocks, named, pair_set, quick
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from sklearn_sips import (
    BaselinePredictor,
    LinkPredictor,
    NodeTransformer,
    PoincareEmbedding,
)
from sklearn_sips.kernels import similarity_spectrum
from sklearn_sips.model_selection import EdgeKFold, compare
from sklearn_sips.plotting import (
    ComparisonDisplay,
    EmbeddingDisplay,
    SearchDisplay,
    SpectrumDisplay,
    TrainingCurveDisplay,
)

matplotlib.use("agg")
EDGES = blocks()


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


@pytest.mark.parametrize("cls", EMBEDDINGS)
def test_the_chosen_nodes_are_drawn_with_their_links_and_groups(cls):
    nodes = np.arange(40)[::-1]
    groups = pd.Series(np.arange(30) // 15)
    display = EmbeddingDisplay.from_estimator(
        quick(cls).fit(EDGES), nodes, groups=groups
    )
    assert len(display.lines_.get_segments()) == (EDGES.max(axis=1) < 40).sum()
    assert pair_set(nodes[display.links]) == pair_set(EDGES[EDGES.max(axis=1) < 40])
    assert [text.get_text() for text in display.texts_] == list(map(str, nodes))
    colors = pd.DataFrame(display.scatter_.get_facecolors())
    assert len(colors.drop_duplicates()) == 3
    assert (colors.groupby(nodes // 15).nunique() == 1).all(axis=None)
    assert display.disk == (cls is PoincareEmbedding)


def test_sips_is_placed_by_y_alone():
    model = quick().fit(EDGES)
    expected = PCA(2).fit_transform(model.embedding_[:, :-1])
    for projection in (None, PCA(2)):
        display = EmbeddingDisplay.from_estimator(model, projection=projection)
        assert_allclose(np.abs(display.points), np.abs(expected), atol=1e-4)


def test_links_in_the_disk_are_shortest_paths():
    points = np.array([[0.8, 0], [0, 0.9]])
    display = EmbeddingDisplay(points, links=[[0, 1]], disk=True).plot()
    (path,) = display.lines_.get_segments()

    def distance(a, b):
        return np.arccosh(1 + 2 * (a - b) @ (a - b) / (1 - a @ a) / (1 - b @ b))

    assert sum(map(distance, path[:-1], path[1:])) == pytest.approx(distance(*points))


def test_a_bipartite_graph_shows_both_sides():
    model = quick(graph_type="bipartite").fit([(1, 1), (1, 2), (2, 2), (3, 3)])
    display = EmbeddingDisplay.from_estimator(model, [1, 2], groups=[0.5, 1.5])
    assert display.labels == [1, 2, 1, 2]
    assert pair_set(display.links) == pair_set([(0, 2), (0, 3), (1, 3)])


def test_names_stay_text():
    names = [r"$\nonsense{$", "_private", "Ωμέγα <b>", "$5 or $6"]
    model = quick().fit(list(zip(names, np.roll(names, 1), strict=True)))
    display = EmbeddingDisplay.from_estimator(model, names, groups=names)
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        display.figure_.savefig(svg := io.StringIO(), format="svg")
    for name in names:
        escaped = name.replace("<", "&lt;").replace(">", "&gt;")
        assert svg.getvalue().count(f">{escaped}</text>") == 2


def test_a_character_that_the_usual_font_lacks_is_taken_from_another():
    # matplotlib ships the STIX fonts, which have this one. A missing glyph warns.
    display = EmbeddingDisplay(np.eye(2), labels=["a", "\u2a0c\U0001d49c"]).plot()
    display.figure_.canvas.draw()
    assert len(display.texts_[1].get_fontfamily()) > 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"nodes": ["nobody"]}, "nobody"),
        ({"groups": [1, 2]}, "2 entries for 60"),
        ({"groups": pd.Series([1, 2])}, "none of the ids"),
        ({"labels": ["nobody"]}, "not drawn: .*nobody"),
        ({"projection": PCA(3)}, "2 columns"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        EmbeddingDisplay.from_estimator(quick().fit(named(EDGES)), **options)


def test_the_embedding_is_found_inside_other_estimators():
    nodes = NodeTransformer(quick(), EDGES).fit([0])
    predictor = make_pipeline(quick(LinkPredictor)).fit(EDGES)
    for outer, inner in (
        (nodes, nodes.estimator_),
        (predictor, predictor[0].embedding_),
    ):
        (line,) = TrainingCurveDisplay.from_estimator(outer).lines_
        assert_array_equal(line.get_ydata(), inner.loss_curve_)
    with pytest.raises(NotFittedError):
        TrainingCurveDisplay.from_estimator(quick())
    with pytest.raises(TypeError, match="no fitted embedding"):
        TrainingCurveDisplay.from_estimator(PCA().fit(EDGES))


def test_early_stopping_adds_the_validation_curve():
    model = quick(early_stopping=True).fit(EDGES)
    _, line = TrainingCurveDisplay.from_estimator(model).lines_
    assert_array_equal(line.get_ydata(), model.validation_scores_)


def test_a_search_shows_the_best_score_of_each_cell():
    grid = {"n_components": [10, 2], "hidden_layer_sizes": ["auto", (4, 4)]}
    grid = {f"sipsembedding__{k}": v for k, v in {**grid, "alpha": [0, 1]}.items()}
    search = GridSearchCV(make_pipeline(quick(max_iter=2)), grid, cv=EdgeKFold(2))
    scores = search.fit(EDGES).cv_results_["mean_test_score"].reshape(2, 2, 2)
    display = SearchDisplay.from_estimator(search)
    assert_array_equal(display.im_.get_array(), scores.max(axis=0)[:, ::-1])
    assert [t.get_text() for t in display.ax_.get_yticklabels()] == ["auto", "(4, 4)"]
    row = SearchDisplay.from_estimator(search, "alpha", None).scores
    assert_array_equal(row, [scores.max(axis=(1, 2))])
    assert SearchDisplay.from_estimator(search, "alpha").scores.index.tolist() == [
        "2",
        "10",
    ]
    with pytest.raises(ValueError, match="'dropout' must name one of"):
        SearchDisplay.from_estimator(search, "dropout")


def test_the_spectrum_shows_signs_and_errors():
    S = np.diag([3.0, -2, 1, 0])
    display = SpectrumDisplay.from_similarity(S, 3)
    assert_allclose([bar.get_height() for bar in display.axes_[0].patches], [3, -2, 1])
    errors = [line.get_ydata() for line in display.lines_]
    assert_allclose(errors, similarity_spectrum(S, 3).errors.T)


def test_the_optional_extras_are_needed_only_where_they_are_used():
    program = """
import sys
sys.modules.update(matplotlib=None, dask=None, distributed=None)
from sklearn_sips import SIPSEmbedding, plotting
plotting.TrainingCurveDisplay.from_estimator(SIPSEmbedding().fit([(0, 1), (2, 3)]))
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True)
    assert b"ImportError: Plots need matplotlib" in done.stderr


def test_control_characters_in_names_leave_a_valid_svg():
    names = {0: "a\x1bb", 1: "c\x00d"}
    edges = [[names.get(i, str(i)) for i in pair] for pair in blocks().tolist()]
    display = EmbeddingDisplay.from_estimator(
        quick().fit(edges), nodes=[*names.values(), "2"]
    )
    svg = io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        display.figure_.savefig(svg, format="svg")
    assert "a\\x1bb" in "".join(ElementTree.fromstring(svg.getvalue()).itertext())


def test_a_comparison_shows_each_interval_and_which_models_are_clearly_worse():
    name = r"$\nosuch$ <b>"
    table = compare({name: BaselinePredictor()}, EDGES, baselines=["popularity"])
    for kind, prefix in (("score", ""), ("difference", "difference_")):
        display = ComparisonDisplay(table, kind=kind).plot()
        ends = np.array(display.lines_.get_segments())[..., 0]
        assert_allclose(ends, table[[f"{prefix}low", f"{prefix}high"]])
        assert_allclose(display.scatter_.get_offsets()[:, 0], table[kind])
    is_hollow = (display.scatter_.get_facecolors() == 1).all(axis=1)
    assert is_hollow.tolist() == [False, True]
    assert display.ax_.get_yticklabels()[0].get_text() == name
    assert "ndcg@10" in display.ax_.get_xlabel()
    display.figure_.savefig(io.BytesIO(), format="svg")
    with pytest.raises(ValueError, match="must come from compare"):
        ComparisonDisplay(table[["score"]]).plot()
