"""The steps of fitting an embedding: check, build, train."""

from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from .._validation import as_generator
from ..graph._edge_list import EdgeList
from ..nn import NegativePoincare
from ._architecture import build_module, carry_over, lent_global_generator
from ._callbacks import diverged
from ._inputs import Inputs
from ._model import FittedEmbedding, count_features
from ._module import EmbeddingModule
from ._net import torch_threads
from ._settings import Settings, check_parameters, resolve_device
from ._training import Control, train


@dataclass(frozen=True)
class Plan:
    """A fit that has passed every check, and has only to be run."""

    inputs: Inputs
    settings: Settings
    hook_parameters: dict[str, Any]
    control: Control
    module: EmbeddingModule
    rng: np.random.Generator
    previous: FittedEmbedding | None

    @classmethod
    def make(
        cls,
        estimator: Any,
        edges: EdgeList,
        hook_parameters: dict[str, Any],
        previous: FittedEmbedding | None,
        *,
        keep_links: bool,
    ) -> "Plan":
        """Plan to go on from `previous`, if any, and from its links if `keep_links`."""
        check_parameters(estimator)
        control = Control(
            estimator.validation_fraction,
            estimator.n_iter_no_change if estimator.early_stopping else None,
            list(estimator.skorch_callbacks or ()),
            bool(estimator.verbose),
            resolve_device(estimator.device),
        )
        rng = as_generator(estimator.random_state)
        if previous is None:
            inputs = Inputs.prepare(estimator, edges)
        else:
            _check_unchanged(previous.hook_parameters, hook_parameters)
            earlier = previous.graph if keep_links else None
            inputs = Inputs.prepare(estimator, edges, earlier, previous.feature_maps)
            # A new stream for each call, or every call would repeat the same draws.
            rng = np.random.default_rng(
                [int(rng.integers(2**62)), len(previous.history)]
            )

        settings = Settings.resolve(
            estimator,
            inputs.graph,
            inputs.matrices,
            short=keep_links and previous is not None,
        )
        n_features = count_features(inputs.feature_maps)
        generator = torch.Generator().manual_seed(int(rng.integers(2**62)))
        module = build_module(estimator, settings, inputs.graph, n_features, generator)
        if control.device.type == "mps" and isinstance(
            module.similarity, NegativePoincare
        ):
            raise ValueError(
                "The Poincaré distance needs double precision, which device='mps' "
                "lacks. Use 'cpu'."
            )
        if previous is not None:
            _check_unchanged(previous.settings.architecture(), settings.architecture())
            carry_over(
                previous.module, previous.graph, module, inputs.graph, n_features
            )
        return cls(inputs, settings, hook_parameters, control, module, rng, previous)

    def run(self, n_threads: int) -> FittedEmbedding:
        inputs, previous = self.inputs, self.previous
        before = None if previous is None else (previous.graph, previous.calibration)
        # A user's encoder may have dropout. Such fits take turns between threads.
        seeded = (
            nullcontext()
            if self.module.has_own_encoders()
            else lent_global_generator(
                int(self.rng.integers(2**62)), self.control.device
            )
        )
        with torch_threads(n_threads), seeded:
            outcome = train(
                self.module,
                inputs.graph,
                inputs.matrices,
                self.settings,
                self.control,
                self.rng,
                before,
            )
        if not all(np.isfinite(vectors).all() for vectors in outcome.vectors):
            raise diverged()
        history = [*(() if previous is None else previous.history), *outcome.history]
        return FittedEmbedding(
            inputs.graph,
            self.settings,
            self.hook_parameters,
            inputs.feature_maps,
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
