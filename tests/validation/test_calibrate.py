import numpy as np
import pytest
from graphs import blocks

from sklearn_sips.graph import build_graph, check_edge_list
from sklearn_sips.ranking import Baseline
from sklearn_sips.serving import ProbabilityCalibrator
from sklearn_sips.validation import calibrate_suggestions, hold_out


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
