"""The graph network's settings. They were chosen on validation links."""

from math import ceil, sqrt

from ...features import PreparedGraph, without_irrelevant_features
from ...graph import Graph
from ...utils._validation import resolved
from ...validation import Recency, has_order
from ..base._encoder import Encoder, Task
from ..base._model import Embedding
from ..base._parameters import EmbeddingParameters
from ..base._settings import Hooks, Settings
from ..spectral._encoder import needs_pairs
from ._fold_in import FoldIn
from ._model import GraphNetworkEmbedding

# From this many linked nodes on, K=32 cannot hold the teacher's lists.
_MANY_NODES, _WIDE_COMPONENTS = 8000, 128
# Where order is read, each event of a source counts this much of the next.
_DECAY = 0.6


class GraphNetwork(Encoder):
    records = GraphNetworkEmbedding, FoldIn
    calibrates = True

    def fit(self, task: Task) -> Embedding:
        from ._fit import fit_graph_network

        return fit_graph_network(task)

    def n_components(self, graph: Graph) -> int:
        return _WIDE_COMPONENTS if _is_large(graph) else super().n_components(graph)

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
            learning_rate=0.08 * sqrt(32 / k),
            batch_size=max(1024, ceil(n_linked / 10)),
            max_iter=8 if _is_large(data.graph) else 5,
            n_negative_samples=512 if n_linked > 25_000 else 256,
            hidden_layer_sizes=before.hidden_layer_sizes
            if before
            else ((64,) * has_layer,) * 2,
            node_offsets=True,
            alpha=0.025,
        )

    def recency(self, graph: Graph) -> Recency:
        """No half-life, as the teacher reads the times. Order matters for the events
        that come after the fit."""
        reads_order = not graph.symmetric and has_order(graph)
        return Recency(decay=_DECAY if reads_order else None)

    def unused(self, given: EmbeddingParameters, hooks: Hooks) -> list[str]:
        return needs_pairs(given, hooks)

    def selected(self, data: PreparedGraph) -> PreparedGraph:
        return without_irrelevant_features(data)


def _is_large(graph: Graph) -> bool:
    return bool(
        sum(m.sum() for m in graph.linked[: 1 + graph.bipartite]) >= _MANY_NODES
    )
