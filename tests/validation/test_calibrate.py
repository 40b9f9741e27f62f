import numpy as np
import pytest
from graphs import blocks

from sklearn_sips.graph import build_graph, check_edge_list
from sklearn_sips.ranking import Baseline
from sklearn_sips.serving import ProbabilityCalibrator
from sklearn_sips.validation import _calibrate, calibrate_suggestions, hold_out


def test_the_sample_stands_for_all_pairs_and_the_hidden_share_is_told(monkeypatch):
    graph = build_graph(check_edge_list(blocks(600, 20)), "undirected")
    rng, calls = np.random.default_rng(0), []
    (held,) = hold_out(graph, "link", 0.3 * len(graph.links), 1, rng)
    monkeypatch.setattr(ProbabilityCalibrator, "fit", lambda *args: calls.append(args))
    model = Baseline(graph=held.rest, strategy="adamic_adar")
    calibrate_suggestions([(model, held.links)], 1, rng)
    ((_, is_hit, weight, share, is_top),) = calls
    assert weight.sum() == pytest.approx(600 * 599 - 2 * len(held.rest.links), rel=0.02)
    assert weight[is_hit].sum() == pytest.approx(2 * len(held.links), rel=0.02)
    assert (share, is_top.sum()) == (pytest.approx(0.3, abs=0.001), 600 * 20)


@pytest.mark.parametrize(("n_hidden", "n_asked"), [(100, 10), (20, 25), (10, 50)])
def test_more_nodes_are_asked_where_few_links_are_hidden(
    monkeypatch, n_hidden, n_asked
):
    graph = build_graph(check_edge_list(blocks(240)[: 1000 - n_hidden]), "undirected")
    model = Baseline(graph=graph, strategy="adamic_adar")
    suggest, asked = _calibrate._suggest, []

    def spy(*arguments):
        asked.append(arguments[-2])
        return suggest(*arguments)

    monkeypatch.setattr(_calibrate, "_N_QUERIES", (10, 10))
    monkeypatch.setattr(_calibrate, "_suggest", spy)
    hidden = graph.links[:n_hidden]
    calibrate_suggestions([(model, hidden)], 1, np.random.default_rng(0))
    assert asked == [n_asked]
