"""The spectral encoder's settings, and the similarities that it serves."""

from dataclasses import replace
from typing import ClassVar

from ...features import PreparedGraph, without_irrelevant_features
from ...graph import Graph
from ...utils._validation import is_auto
from ..base._encoder import Encoder, Task
from ..base._forms import Form
from ..base._model import Embedding
from ..base._parameters import EmbeddingParameters
from ..base._settings import Hooks, Settings
from ._coordinates import Basis, ReducedFeatures
from ._model import SpectralEmbedding
from ._sequential import Normalization


class Spectral(Encoder):
    records: ClassVar[tuple[type, ...]] = (
        SpectralEmbedding,
        Basis,
        Normalization,
        ReducedFeatures,
        Form,
    )
    reads_order = calibrates = True

    def fit(self, task: Task) -> Embedding:
        from ._fit import fit_spectral

        return fit_spectral(task)

    def defaults(
        self, given: EmbeddingParameters, data: PreparedGraph, before: Settings | None
    ) -> Settings:
        return spectral_settings(int(given.n_components), data.graph)

    def settings(
        self,
        given: EmbeddingParameters,
        data: PreparedGraph,
        before: Settings | None = None,
    ) -> Settings:
        found = super().settings(given, data, before)
        return replace(found, alpha=0.0, dropout=0.0, node_offsets=False)

    def unused(self, given: EmbeddingParameters, hooks: Hooks) -> list[str]:
        names = [
            n
            for n in ("alpha", "dropout", "node_offsets")
            if not is_auto(getattr(given, n))
        ]
        return needs_pairs(given, hooks) + names

    def selected(self, data: PreparedGraph) -> PreparedGraph:
        return without_irrelevant_features(data)


def spectral_settings(n_components: int, graph: Graph) -> Settings:
    """A large graph gains from longer training, which is a small part of its fit."""
    is_large = len(graph.links) > 10**6 or max(graph.shape) > 25_000
    return Settings(
        "spectral",
        n_components,
        learning_rate=0.04 if is_large else 0.05,
        batch_size=512 if is_large else 256,
        max_iter=9 if is_large else 4,
        n_negative_samples=512 if is_large else 256,
        hidden_layer_sizes=((16,), (16,)),
    )


def needs_pairs(given: EmbeddingParameters, hooks: Hooks) -> list[str]:
    """The parameters that are set, and that only a table or a network can follow."""
    is_set = {
        "loss": given.loss not in ("auto", "softmax"),
        "negative_components": hooks.parameters.get("negative_components", 0.25)
        != 0.25,
        "make_encoder": hooks.make_encoder is not None,
    }
    return [name for name in is_set if is_set[name]]
