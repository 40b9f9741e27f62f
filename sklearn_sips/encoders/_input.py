"""An embedding as the input of a ranker, which needs one for each of its hold-outs."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..features import PreparedGraph
from ..graph import EdgeList, Graph
from ..serving import NewData, VectorModel
from ..utils._records import shallow_copy
from ..utils._validation import draw_seed
from ._fit import fit_embedding
from .base._model import Embedding
from .base._parameters import EmbeddingParameters
from .base._settings import Hooks
from .spectral._model import SpectralEmbedding


@dataclass(frozen=True)
class InputEmbedding:
    """The ranker's `Embedder`, for parts of the `data`."""

    given: EmbeddingParameters
    hooks: Hooks
    data: PreparedGraph

    def fit(
        self,
        graph: Graph,
        previous: Embedding | None = None,
        added: EdgeList | None = None,
    ) -> Embedding:
        data = replace(self.data, graph=graph)
        return fit_embedding(
            self.given, self.hooks, data, previous, added, is_input=True
        )

    def like(self, model: VectorModel | None) -> Callable[[Graph, int], Embedding]:
        if (
            isinstance(model, SpectralEmbedding)
            and model.settings.encoder == "spectral"
        ):
            # A filter of a few dozen numbers cannot give the hidden links away.
            bare = replace(model, calibrators=(None, None))
            return partial(bare.recomputed, n_threads=self.given.n_threads)
        own = self._quiet()
        if isinstance(model, Embedding):
            time, half_life = model.graph.rows.time, model.graph.half_life
            own.given.half_life = time.as_given(half_life) if time else None
            if not hasattr(own.given, "make_encoder"):
                own.given.encoder = model.settings.encoder
        return own._seeded

    def extended(
        self, model: VectorModel, graph: Graph, rng: np.random.Generator
    ) -> Embedding:
        assert isinstance(model, Embedding)
        if graph.typed:
            given = shallow_copy(
                self.given, early_stopping=False, skorch_callbacks=None
            )
            return (
                replace(self, given=given)._quiet().fit(graph, model, graph.edge_list())
            )
        if model.settings.encoder == "spectral":
            return self.like(model)(graph, draw_seed(rng))
        return self.fit(graph)

    def updated(self, model: VectorModel, added: EdgeList, new: NewData) -> Embedding:
        """For the `added` rows: without training, if it can."""
        assert isinstance(model, Embedding)
        if not model.can_update:
            return self.fit(self.data.graph, model, added)
        return model.updated(self.data.graph, added, new)

    def _quiet(self) -> "InputEmbedding":
        given = shallow_copy(self.given, verbose=0)
        if not given.early_stopping and given.encoder != "graph_network":
            # Only h is used, so no links need be set aside to calibrate it.
            given.validation_fraction = 0.0
        return replace(self, given=given)

    def _seeded(self, graph: Graph, seed: int) -> Embedding:
        return replace(self, given=shallow_copy(self.given, random_state=seed)).fit(
            graph
        )
