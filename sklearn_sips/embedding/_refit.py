"""Fitting an embedding again, on a graph from which links are hidden."""

from dataclasses import dataclass, replace

from ..features import PreparedGraph
from ..graph import Graph
from ..persistence import shallow_copy
from ..serving import model_of
from ._base_embedding import BaseEmbedding, fit_prepared
from ._fitted import FittedEmbedding


@dataclass(frozen=True)
class Refit:
    """A function of such a graph and a seed. It can be sent to other processes."""

    embedding: BaseEmbedding
    prepared: PreparedGraph | None

    @classmethod
    def of(cls, fitted: BaseEmbedding, prepared: PreparedGraph) -> "Refit":
        # The prepared graph has the features, so workers need not be sent the raw ones.
        bare = shallow_copy(fitted, node_features=None, target_features=None, verbose=0)
        if fitted.encoder_ == "spectral":
            return cls(bare, None)
        if fitted.encoder == "auto" and not hasattr(fitted, "make_encoder"):
            bare.encoder = fitted.encoder_
        bare.half_life = fitted.half_life_
        bare._reset()
        if not bare.early_stopping and fitted.encoder_ != "graph_network":
            # Only h is used, so no links need be set aside to calibrate it.
            bare.validation_fraction = 0.0
        return cls(bare, prepared)

    def __call__(self, graph: Graph, seed: int) -> FittedEmbedding:
        if self.prepared is None:
            # A filter of a few dozen numbers cannot give the hidden links away.
            return model_of(self.embedding).recomputed(
                graph, seed, self.embedding.n_threads
            )
        seeded = shallow_copy(self.embedding, random_state=seed)
        return fit_prepared(seeded, replace(self.prepared, graph=graph))
