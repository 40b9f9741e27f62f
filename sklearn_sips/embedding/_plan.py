"""The steps of fitting an embedding: check, build, train."""

from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from .._validation import as_generator
from ..base import resolve_device, torch_threads
from ..features import PreparedGraph, count_features
from ..graph import EdgeList
from ..nn import NegativePoincare
from ._architecture import Hooks, build_module, carry_over, lent_global_generator
from ._fitted import FittedEmbedding
from ._settings import EmbeddingParameters, Settings, check_parameters
from .training import Control, EmbeddingModule, diverged, train


@dataclass(frozen=True)
class Plan:
    """A fit that has passed every check, and has only to be run."""

    prepared: PreparedGraph
    settings: Settings
    hook_parameters: dict[str, Any]
    control: Control
    module: EmbeddingModule
    rng: np.random.Generator
    previous: FittedEmbedding | None

    @classmethod
    def for_edges(
        cls,
        given: EmbeddingParameters,
        hooks: Hooks,
        edges: EdgeList,
        previous: FittedEmbedding | None,
        *,
        keep_links: bool,
    ) -> "Plan":
        """Plan to go on from `previous`, if any, and from its links if `keep_links`."""
        check_parameters(given)
        if previous is None:
            return cls.make(given, hooks, PreparedGraph.of(given, edges))
        _check_unchanged(previous.hook_parameters, hooks.parameters)
        earlier = previous.graph if keep_links else None
        prepared = PreparedGraph.of(given, edges, earlier, previous.feature_maps)
        return cls.make(given, hooks, prepared, previous, short=keep_links)

    @classmethod
    def make(
        cls,
        given: EmbeddingParameters,
        hooks: Hooks,
        prepared: PreparedGraph,
        previous: FittedEmbedding | None = None,
        *,
        short: bool = False,
    ) -> "Plan":
        control = Control(
            given.validation_fraction,
            given.n_iter_no_change if given.early_stopping else None,
            list(given.skorch_callbacks or ()),
            bool(given.verbose),
            resolve_device(given.device),
        )
        rng = as_generator(given.random_state)
        if previous is not None:
            # A new stream for each call, or every call would repeat the same draws.
            rng = np.random.default_rng(
                [int(rng.integers(2**62)), len(previous.history)]
            )

        settings = Settings.resolve(
            given, prepared.graph, prepared.matrices, short=short
        )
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
            _check_unchanged(previous.settings.architecture(), settings.architecture())
            carry_over(previous.module, previous.graph, module, prepared.graph)
        return cls(prepared, settings, hooks.parameters, control, module, rng, previous)

    def run(self, n_threads: int) -> FittedEmbedding:
        prepared, previous = self.prepared, self.previous
        before = None if previous is None else (previous.graph, previous.calibration)
        # A user's encoder may have dropout. Such fits take turns between threads.
        seeded = (
            lent_global_generator(int(self.rng.integers(2**62)), self.control.device)
            if any(encoder.draws_globally for encoder in self.module.encoders)
            else nullcontext()
        )
        with torch_threads(n_threads), seeded:
            outcome = train(
                self.module,
                prepared.graph,
                prepared.matrices,
                self.settings,
                self.control,
                self.rng,
                before,
            )
        if not all(np.isfinite(vectors).all() for vectors in outcome.vectors):
            raise diverged()
        history = [*(() if previous is None else previous.history), *outcome.history]
        return FittedEmbedding(
            prepared.graph,
            self.settings,
            self.hook_parameters,
            prepared.feature_maps,
            self.module,
            outcome.vectors,
            outcome.calibration,
            [{**row, "epoch": epoch} for epoch, row in enumerate(history, 1)],
        )


def _check_unchanged(old: dict[str, Any], new: dict[str, Any]) -> None:
    for name, value in old.items():
        if not np.array_equal(np.array(value, object), np.array(new[name], object)):
            raise ValueError(
                f"Training cannot go on with another {name}: it was {value!r} and is "
                f"{new[name]!r}. Call fit, with warm_start=False, to start afresh."
            )
