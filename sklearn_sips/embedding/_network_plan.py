"""The steps of fitting a table or a network: build, carry over, train."""

from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from ..base import check_sparse_gradients, lent_global_generator, torch_threads
from ..features import PreparedGraph, count_features
from ..nn import NegativePoincare
from ._architecture import Hooks, build_module, carry_over
from ._fitted import FittedEmbedding
from ._fitted_network import FittedNetwork
from ._settings import Settings
from .training import (
    Control,
    Earlier,
    EmbeddingModule,
    Focus,
    joined_history,
    train,
    warn_unless_counts,
)


@dataclass(frozen=True)
class NetworkPlan:
    """A fit that has passed every check, and has only to be run."""

    prepared: PreparedGraph
    settings: Settings
    hook_parameters: dict[str, Any]
    control: Control
    module: EmbeddingModule
    rng: np.random.Generator
    previous: FittedEmbedding | None
    focus: Focus | None

    @classmethod
    def make(
        cls,
        prepared: PreparedGraph,
        settings: Settings,
        hooks: Hooks,
        control: Control,
        rng: np.random.Generator,
        previous: FittedEmbedding | None,
        focus: Focus | None,
    ) -> "NetworkPlan":
        check_sparse_gradients(control.device)
        if settings.loss == "poisson":
            warn_unless_counts(prepared.graph.links.weight)
        n_features = count_features(prepared.feature_maps)
        generator = torch.Generator().manual_seed(int(rng.integers(2**62)))
        module = build_module(hooks, settings, prepared.graph, n_features, generator)
        if control.device.type == "mps" and isinstance(
            module.similarity, NegativePoincare
        ):
            raise ValueError(
                "The Poincaré distance needs double precision, which device='mps' "
                "lacks. Use 'cpu'."
            )
        if previous is not None:
            carry_over(previous.module, previous.graph, module, prepared.graph)
        return cls(
            prepared, settings, hooks.parameters, control, module, rng, previous, focus
        )

    def run(self, n_threads: int) -> FittedEmbedding:
        prepared, previous = self.prepared, self.previous
        earlier = None
        if previous is not None:
            earlier = Earlier(
                previous.graph, previous.calibration, previous.h, self.focus
            )
        # A user's encoder may have dropout. Such fits take turns between threads.
        seeded = (
            lent_global_generator(int(self.rng.integers(2**62)), self.control.device)
            if any(encoder.draws_globally for encoder in self.module.encoders)
            else nullcontext()
        )
        with torch_threads(n_threads), seeded:
            outcome = train(
                self.module, prepared, self.settings, self.control, self.rng, earlier
            )
        chances = outcome.chances or (None, None)
        # Another loss puts the scores on another scale.
        if (
            not outcome.chances
            and previous
            and previous.settings.loss == self.settings.loss
        ):
            chances = previous.chances
        return FittedNetwork(
            prepared.graph,
            self.settings,
            self.hook_parameters,
            prepared.feature_maps,
            self.module,
            outcome.vectors,
            outcome.calibration,
            joined_history(previous.history if previous else [], outcome.history),
            chances,
        )
