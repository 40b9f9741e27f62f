"""The batched step against a pair-by-pair account of it."""

import numpy as np
import pytest
import torch
from graphs import blocks, quick
from skorch.callbacks import Callback

from sklearn_sips.encoders.network import _batches


class Audit(Callback):
    """Collects each sampled (source, target, was it masked), checking its score."""

    def on_train_begin(self, net, **kwargs):
        self.draws, self.pairs = [], []

    def on_batch_begin(self, net, batch, **kwargs):
        batch, module = batch[0], net.module_
        with torch.no_grad():
            scores = module(batch, (None, None)).scores
            tables = [module.role(i).network.table for i in (0, 1)]
            first, last = batch.roles[0], batch.roles[-1]
            self.pairs += zip(
                first.rows[batch.ends[0]].tolist(),
                last.rows[batch.ends[1]].tolist(),
                strict=True,
            )
            for index, (role, negatives) in enumerate(
                zip(batch.roles, scores.negatives, strict=True)
            ):
                at = torch.arange(len(role.rows))[: negatives[:, 0].numel()]
                group, within = at // role.group_size, at % role.group_size
                drawn = batch.roles[-1 - index].rows[role.negatives[group]]
                ends = role.rows[at, None].expand_as(drawn), drawn
                source, target = ends[::-1] if index else ends
                got = negatives[group, :, within]
                masked = got < -1e3
                expected = module.similarity(tables[0][source], tables[1][target])
                torch.testing.assert_close(
                    got[~masked], expected[~masked], atol=1e-4, rtol=1e-4
                )
                self.draws.append(torch.stack([source, target, masked]).flatten(1))


@pytest.mark.parametrize("graph_type", ["undirected", "directed", "bipartite"])
@pytest.mark.parametrize("hub_degree", [5, 1000])
def test_exactly_the_links_and_self_pairs_are_masked(
    graph_type, hub_degree, monkeypatch
):
    monkeypatch.setattr(_batches, "_HUB_DEGREE", hub_degree)
    edges, audit = blocks(300, 30, inside=0.3), Audit()
    with_isolated = (
        np.vstack([edges, [(300, 300)]]) if graph_type != "bipartite" else edges
    )
    model = quick(graph_type=graph_type, max_iter=1, skorch_callbacks=[audit]).fit(
        with_isolated
    )
    source, target, masked = torch.cat(audit.draws, 1).numpy()
    excluded = model.adjacency_.toarray() > 0
    if graph_type != "bipartite":
        np.fill_diagonal(excluded, True)
    np.testing.assert_array_equal(masked, excluded[source, target])
    assert masked.any()
    assert max(source.max(), target.max()) < 300
    pairs = [(model.nodes_[i], model.target_nodes_[j]) for i, j in audit.pairs]
    assert sorted(pairs) == sorted(map(tuple, edges))


def test_links_held_out_for_validation_may_be_drawn_as_negatives():
    audit = Audit()
    model = quick(early_stopping=True, max_iter=3, skorch_callbacks=[audit]).fit(
        blocks()
    )
    source, target, masked = torch.cat(audit.draws, 1).numpy()
    assert (model.adjacency_.toarray()[source, target] > 0)[masked == 0].any()


def test_a_step_does_not_walk_the_links_of_hubs(monkeypatch):
    walked, row_entries = [], _batches.row_entries

    def counting(indptr, rows):
        found = row_entries(indptr, rows)
        walked.append(len(found[1]))
        return found

    monkeypatch.setattr(_batches, "row_entries", counting)
    edges = np.c_[np.arange(12_000), np.arange(12_000) % 5]
    quick(graph_type="bipartite", max_iter=1).fit(edges)
    assert 0 < max(walked) < 1000


def test_n_negative_samples_are_drawn():
    audits = Audit(), Audit()
    for n, audit in zip((3, 6), audits, strict=True):
        quick(n_negative_samples=n, max_iter=1, skorch_callbacks=[audit]).fit(blocks())
    assert 2 * audits[0].draws[0].shape[1] == pytest.approx(
        audits[1].draws[0].shape[1], rel=0.1
    )
