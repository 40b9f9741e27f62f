"""The settings of a table or a network. They were chosen on validation links."""

from dataclasses import dataclass, replace
from math import ceil, sqrt

import numpy as np
from scipy.sparse import issparse

from ...features import PreparedGraph
from ...graph import Graph
from ...utils._validation import resolved
from ..base._encoder import Encoder, Task
from ..base._model import Embedding
from ..base._parameters import EmbeddingParameters
from ..base._settings import Settings
from ._model import NetworkEmbedding
from ._placement import Placement
from ._typed_model import TypedEmbedding


@dataclass(frozen=True)
class Network(Encoder):
    name: str

    records = NetworkEmbedding, TypedEmbedding, Placement
    takes_relations = calibrates = True

    def fit(self, task: Task) -> Embedding:
        from ._fit import fit_network

        return fit_network(task)

    def defaults(
        self, given: EmbeddingParameters, data: PreparedGraph, before: Settings | None
    ) -> Settings:
        graph, features = data.graph, [m for m in data.matrices if m is not None]
        # Sparse features overfit unless there are many links for each of them.
        overfits = any(
            issparse(m) and 10 * m.shape[1] > len(graph.links) for m in features
        )
        is_table = bool(features) or self.name == "table"
        auto = _typed if graph.typed else _untyped
        return replace(
            auto(given, graph, bool(features), before),
            encoder=self.name,
            hidden_layer_sizes=tuple(
                () if m is None and is_table else (128,) for m in data.matrices
            ),
            dropout=0.4 if overfits else 0.0,
            node_offsets=True,
        )


def _untyped(
    given: EmbeddingParameters,
    graph: Graph,
    has_features: bool,
    before: Settings | None,
) -> Settings:
    suits = "logistic" if has_features else given._loss_of_a_table
    loss = resolved(given.loss, before.loss if before else suits)
    n_pairs = len(graph.links) + len(graph.non_links)
    # The linked nodes; in a directed graph, once for each role.
    n_nodes = int(sum(linked.sum() for linked in graph.linked[: 2 - graph.symmetric]))
    batch_size = resolved(given.batch_size, int(np.clip(ceil(n_pairs / 4), 256, 4096)))
    # Enough for 150 steps in all, and for 100 visits to the average node.
    for_nodes = np.clip(50 * n_nodes / len(graph.links), 10 if has_features else 5, 30)
    n_epochs = min(100, ceil(max(150 / ceil(n_pairs / batch_size), for_nodes)))
    # The Poisson loss first has to bring the rates of all pairs down from 1.
    n_epochs *= 3 if loss == "poisson" else 1
    alpha, rate, n_negatives = (0.04, 0.02, 32) if has_features else (0.15, 0.2, 32)
    if loss == "softmax" and not has_features:
        # The penalty should remove what is noise, whose eigenvalues go as
        # 1 / √degree. More would collapse a dense graph's vectors.
        alpha, rate = min(0.3, 1.05 * sqrt(n_nodes / (2 * len(graph.links)))), 0.15
        # More negatives rank better, but a huge graph cannot wait for them.
        n_negatives = 128 if n_pairs <= 10**6 else 32
    if before is not None and before.loss == loss:  # The objective stays the same.
        alpha, n_negatives = before.alpha, before.n_negative_samples
    k = int(given.n_components)
    return Settings(
        "", k, rate, batch_size, n_epochs, n_negatives, loss=loss, alpha=alpha
    )


def _typed(
    given: EmbeddingParameters,
    graph: Graph,
    has_features: bool,
    before: Settings | None,
) -> Settings:
    n_links, n_nodes = len(graph.triples), max(graph.shape)
    # A sparser graph needs a stronger penalty, and longer steps as it has fewer.
    alpha = float(np.clip(0.001 * n_nodes / n_links**0.5, 0.005, 0.15))
    rate = float(np.clip(0.2 * (n_nodes / n_links) ** 0.5, 0.04, 0.15))
    rate *= 0.1 if has_features else 1
    batch_size = resolved(given.batch_size, int(np.clip(n_links // 32, 128, 1024)))
    n_epochs = int(np.clip(600 * batch_size / n_links, 10, 60))
    return Settings(
        "", int(given.n_components), rate, batch_size, n_epochs, 1024, alpha=alpha
    )
