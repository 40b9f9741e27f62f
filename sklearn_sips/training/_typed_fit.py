"""Training a table or a network on typed links: hold out, train, calibrate."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch

from ..encoders import Hooks, Settings, Weights
from ..features import PreparedGraph, count_features
from ..graph import Graph
from ._architecture import build_module, carry_over, check_size
from ._callbacks import Validate
from ._devices import check_sparse_gradients, seeded_global_generator, torch_threads
from ._loop import TrainingOptions, run_net
from ._node_encoders import DeviceFeatures, Features
from ._typed_batches import TypedBatches, TypedModule


def build_typed_module(
    hooks: Hooks,
    settings: Settings,
    graph: Graph,
    n_features: tuple[int | None, ...],
    seed: int = 0,
) -> TypedModule:
    """A fresh module. Unless the graph is bipartite, a node has one vector."""
    sides = graph if graph.bipartite else replace(graph, graph_type="undirected")
    nodes = build_module(hooks, settings, sides, n_features, seed)
    return TypedModule(nodes, len(graph.relations), settings.n_components, seed + 1)


@dataclass(frozen=True)
class TypedRun:
    """A module with the inputs that it trains on."""

    module: TypedModule
    features: Features
    settings: Settings
    options: TrainingOptions
    is_warm: bool

    @classmethod
    def of(
        cls,
        hooks: Hooks,
        prepared: PreparedGraph,
        settings: Settings,
        options: TrainingOptions,
        seed: int,
        start: tuple[Graph, Weights] | None,
    ) -> "TypedRun":
        graph, n_features = prepared.graph, count_features(prepared.feature_maps)
        check_sparse_gradients(options.device)
        check_size(settings, graph, n_features)
        module = build_typed_module(hooks, settings, graph, n_features, seed)
        if start is not None:
            table, old = module.relations.table.detach().numpy().copy(), start[1]
            places = start[0].relations.find(graph.relations.ids).repeat(2)
            steps = 2 * places + np.arange(len(places)) % 2
            table[places >= 0] = old["relations.table"][steps[places >= 0]]
            carry_over({**old, "relations.table": table}, start[0], module, graph)
        features = tuple(
            None if m is None else DeviceFeatures(m, options.device)
            for m in prepared.matrices
        )
        return cls(module.to(options.device), features, settings, options, bool(start))

    def train(
        self,
        graph: Graph,
        rest: Graph,
        validation: Any,
        score: Callable[[Any], Any],
        rng: np.random.Generator,
    ) -> tuple[list[dict[str, Any]], Validate | None]:
        """Train on the `rest`, and in the end on all of `graph`, unless the labelled
        `validation` pairs steer the run. `score` gives their h."""
        module, settings, options = self.module, self.settings, self.options
        seed, validate = int(rng.integers(2**62)), None
        module.draw_from(torch.Generator(options.device).manual_seed(seed))
        if validation is not None:
            join = options.joining_epoch(settings.max_iter)
            validate = Validate(validation, score, graph, join, options.records)
        is_users = any(module.role(i).draws_globally for i in (0, 1))
        seeded = (
            seeded_global_generator(seed, options.device) if is_users else nullcontext()
        )
        with torch_threads(options.n_threads), seeded:
            history = run_net(
                module,
                TypedBatches(rest, settings, rng, options.device),
                self.features,
                settings,
                options,
                [validate] if validate else [],
                module.relative_rates(any(self.features)),
                afresh=not self.is_warm,
            )
        return history, validate
