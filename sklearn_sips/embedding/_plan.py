"""The steps of fitting an embedding: check, build, train."""

from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from .._validation import as_generator
from ..base import (
    check_sparse_gradients,
    lent_global_generator,
    resolve_device,
    torch_threads,
)
from ..features import PreparedGraph, count_features
from ..graph import EdgeList
from ..nn import NegativePoincare
from ._architecture import Hooks, build_module, carry_over
from ._fitted import FittedEmbedding
from ._settings import EmbeddingParameters, Settings, check_parameters
from .training import (
    Control,
    Earlier,
    EmbeddingModule,
    Focus,
    train,
    warn_unless_counts,
)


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
    focus: Focus | None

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
        return cls.make(
            given,
            hooks,
            prepared,
            previous,
            earlier.oriented(edges) if earlier else None,
        )

    @classmethod
    def make(
        cls,
        given: EmbeddingParameters,
        hooks: Hooks,
        prepared: PreparedGraph,
        previous: FittedEmbedding | None = None,
        added: EdgeList | None = None,
    ) -> "Plan":
        """`added` are the rows that `prepared` has beyond the graph of `previous`."""
        control = Control(
            given.validation_fraction,
            given.n_iter_no_change if given.early_stopping else None,
            list(given.skorch_callbacks or ()),
            bool(given.verbose),
            resolve_device(given.device),
        )
        check_sparse_gradients(control.device)
        rng = as_generator(given.random_state)
        if previous is not None:
            # A new stream for each call, or every call would repeat the same draws.
            rng = np.random.default_rng(
                [int(rng.integers(2**62)), len(previous.history)]
            )

        settings = Settings.resolve(
            given, prepared, previous.settings if previous else None
        )
        focus = None
        if previous and added and settings.loss == previous.settings.loss:
            # Under a new penalty, all nodes have to move.
            if settings.alpha == previous.settings.alpha:
                focus = Focus.on(prepared.graph, added, rng)
            settings = settings.for_added_pairs(given, focused=focus is not None)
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
            _check_unchanged(previous.settings.architecture(), settings.architecture())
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
