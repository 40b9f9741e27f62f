"""The graph network's settings. They were chosen on validation links."""

from math import ceil, sqrt

from ...features import PreparedGraph, without_irrelevant_features
from ...utils._validation import resolved
from ..base._encoder import Encoder, Task
from ..base._model import Embedding
from ..base._parameters import EmbeddingParameters
from ..base._settings import Hooks, Settings
from ..spectral._encoder import needs_pairs, spectral_settings
from ._model import GraphNetworkEmbedding


class GraphNetwork(Encoder):
    records = (GraphNetworkEmbedding,)
    reads_order = calibrates = True

    def fit(self, task: Task) -> Embedding:
        from ._fit import fit_graph_network

        return fit_graph_network(task)

    def defaults(
        self, given: EmbeddingParameters, data: PreparedGraph, before: Settings | None
    ) -> Settings:
        k, n_linked = int(given.n_components), max(m.sum() for m in data.graph.linked)
        has_layer = (
            any(data.has_features)
            or given.activation != "relu"
            or resolved(given.dropout, 0.0) > 0
        )
        return Settings(
            "graph_network",
            k,
            learning_rate=0.05 * sqrt(32 / k),
            batch_size=max(512, ceil(n_linked / 10)),
            max_iter=10 if k < 64 else 6,
            n_negative_samples=512,
            hidden_layer_sizes=before.hidden_layer_sizes
            if before
            else ((64,) * has_layer,) * 2,
            node_offsets=True,
            alpha=0.05 * sqrt(k / 32),
        )

    def for_trials(self, given: EmbeddingParameters, data: PreparedGraph) -> Settings:
        """The student prefers what its teacher does."""
        return spectral_settings(128, data.graph)

    def unused(self, given: EmbeddingParameters, hooks: Hooks) -> list[str]:
        return needs_pairs(given, hooks)

    def selected(self, data: PreparedGraph) -> PreparedGraph:
        return without_irrelevant_features(data)
