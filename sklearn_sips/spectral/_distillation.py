"""Fitting the graph network: a wide spectral teacher, distilled into K columns."""

from dataclasses import replace
from functools import partial
from itertools import pairwise
from math import ceil
from typing import Any

import numpy as np
import torch

from .._calibration import Calibration
from .._lazy import Lazy, value_of
from .._memory import check_memory
from ..encoders import (
    WIDE,
    Basis,
    Form,
    Hooks,
    ReducedFeatures,
    Settings,
    StudentMap,
    Vectors,
    over_pairs,
)
from ..features import PreparedGraph
from ..graph import Graph, HoldOut, Pairs, training_pairs
from ..training import (
    Factors,
    Trained,
    TrainingOptions,
    Validate,
    WarmStart,
    all_threads,
    diverged,
    run_net,
    weights_of,
    when_needed,
)
from ._fit import SpectralFit, feature_counts, require_form
from ._student import StudentEncoder, StudentInputs, StudentModule
from ._teacher import Teacher, TeacherBatches

# The teacher has at least this many eigenvectors, and at most so many feature columns.
_N_EIGENVECTORS, _N_FEATURES = 126, 256
# The network's learning rate, relative to the offsets'.
_NETWORK_RATE = 0.4
# The ridge penalty of the map from features alone, relative to a column's sum of
# squares.
_RIDGE = 0.1


def build_student(
    form: Form,
    settings: Settings,
    graph: Graph,
    n_inputs: int,
    features: list[ReducedFeatures],
    seed: int = 0,
) -> StudentModule:
    generator, widths = (
        torch.Generator().manual_seed(seed),
        {f.side: len(f.center) for f in features},
    )
    n_outputs = settings.n_components - (form.n_shift_columns == 2)
    # Weights with Adam's two moments, and each node's activations with their gradients.
    n_floats = sum(
        3 * sum(a * b for a, b in pairwise([n_inputs, *hidden, n_outputs]))
        + 2 * n * sum(hidden)
        for n, hidden in zip(
            graph.shape[: 2 - graph.symmetric],
            settings.hidden_layer_sizes,
            strict=False,
        )
    )
    check_memory(
        4 * n_floats,
        f"A graph network on {max(graph.shape):,} nodes",
        "Lower hidden_layer_sizes or n_components.",
    )
    encoders = [
        StudentEncoder(
            n,
            n_inputs,
            n_outputs,
            widths.get(role * graph.bipartite, 0),
            settings,
            generator,
        )
        for role, n in enumerate(graph.shape[: 2 - graph.symmetric])
    ]
    return StudentModule(form, encoders)


def fit_graph_network(
    hooks: Hooks,
    prepared: PreparedGraph,
    settings: Settings,
    options: TrainingOptions,
    rng: np.random.Generator,
    start: WarmStart | None,
) -> tuple[Trained, dict[str, Any]]:
    """What any encoder learns, and the further fields of a fitted graph network."""
    form, graph = require_form(hooks, "graph_network"), prepared.graph
    if settings.n_components < (least := 2 + (form.n_shift_columns == 2)):
        raise ValueError(
            f"n_components must be at least {least} under encoder='graph_network'; "
            f"got {settings.n_components}."
        )
    widths = {side: min(n, _N_FEATURES) for side, n in feature_counts(prepared).items()}
    k = max(_N_EIGENVECTORS + 2, settings.n_components + 1) + sum(widths.values())
    quiet = options.quiet()
    with all_threads(options.n_threads):
        wide_settings = replace(Settings.spectral(k, graph), decay=settings.decay)
        fit = SpectralFit(WIDE, widths, prepared, wide_settings, quiet, rng)
        if options.patience is not None and not fit.folds:
            raise options.too_few_to_stop(len(graph.links))
        fit.learn(start.weights if start else None)
        own = {"form": WIDE, "features": fit.features, "student_form": form}
        own["teacher_weights"] = weights_of(fit.module)

        def student(
            rest: Graph,
            wide: Any,
            basis: Basis,
            rng: Any,
            max_iter: int,
            earlier: Factors | None = None,
        ) -> _Student:
            sides = list(wide[: 2 - graph.symmetric])
            teacher = Teacher.of(sides, fit.similarity(basis).weights, options.device)
            run = replace(settings, max_iter=max_iter)
            return _Student(form, teacher, rest, fit.features, run, earlier, rng)

        # A student that has seen every link cannot be calibrated, so one is trained
        # without some. If they steer its training, it is the final one.
        fold = fit.folds[0] if fit.folds else None

        def validated(rng: Any, max_iter: int, run: TrainingOptions) -> Any:
            assert fold is not None
            rest, pairs = fold.held.rest, fold.labelled
            wide = fit.vectors(rest, fold.basis)
            found = student(rest, wide, fold.basis, rng, max_iter)
            validate = Validate(pairs, found.score, graph, None, run.watches)
            history = found.train(run, [validate])
            calibration = Calibration.fit(found.score(pairs), pairs.is_link)
            folds = [(fold.held, found.map.similarity, found.vectors())]
            calibrate = partial(options.calibrate, folds, 1, calibration)
            calibrators = when_needed(graph, options, calibrate, rng)
            return found.result(calibration, history, calibrators)

        if fold and options.watches:
            own |= {"basis": fold.basis, "n_decomposed": len(fold.held.rest.links)}
            return validated(rng, settings.max_iter, options), own
        wide, fields = fit.finish()
        earlier = start.factors() if start else None
        final = student(graph, wide, fields["basis"], rng, settings.max_iter, earlier)
        history = final.train(options, [])
        if fold is None:
            pairs = training_pairs(graph, rng)
            calibration = Calibration.fit(final.score(pairs), pairs.is_link)
            return final.result(calibration, history, None), own | fields
        # Neither student sees these pairs, which run from likely to unlikely.
        unseen = final.unseen_pairs(fold.labelled.non_links)
        h = final.score(unseen)

        def calibrate(rng: np.random.Generator) -> tuple[Calibration, Any]:
            first = validated(rng, ceil(settings.max_iter / 3), quiet)
            before = over_pairs(first.inner_product, first.vectors, *unseen.ends)
            return first.calibration.rescaled(before, h), first.calibrators

        both = when_needed(graph, options, calibrate, rng)
        lazy = Lazy(lambda: value_of(both)[0])
        # These are put off in their turn, until a suggestion's probability is needed.
        calibrators = Lazy(lambda: value_of(value_of(both)[1]))
        return final.result(lazy, history, calibrators), own | fields


class _Student:
    """One run of distillation. It starts as the teacher's best approximation."""

    def __init__(
        self,
        form: Form,
        teacher: Teacher,
        graph: Graph,
        features: list[ReducedFeatures],
        settings: Settings,
        earlier: Factors | None,
        rng: np.random.Generator,
    ) -> None:
        self.graph, self.settings, self.rng = graph, settings, rng
        self.features = {f.side: f.rows for f in features}
        self.batches = batches = TeacherBatches(teacher, graph, settings, rng)
        seed = int(rng.integers(2**62))
        self.module = module = build_student(
            form, settings, graph, len(teacher.signs), features, seed
        )
        maps, module.signs = teacher.best_rank(
            len(module.signs), batches.pools, earlier, signed=form.signed
        )
        self.encoders: list[Any] = list(module.to(teacher.signs.device).encoders)
        generator, inputs = torch.Generator(teacher.signs.device).manual_seed(seed), []
        for role, encoder in enumerate(self.encoders):
            z, pool = teacher.z[role], batches.pools[role]
            encoder.start[:] = maps[role]
            encoder.scale.fill_((z[pool].square().sum(1).mean() + 1e-12) ** -0.5)
            encoder.layers.generator = generator
            # An offset would hold a source where its latest events put it in training.
            has_offsets = settings.node_offsets and (role or settings.decay is None)
            encoder.offsets.requires_grad_(bool(has_offsets))
            if has_offsets:  # A column of zeros would have no gradient.
                is_empty = batches.tensor(
                    np.outer(graph.linked[role], np.r_[~maps[role].any(0), 0])
                )
                noise = batches.tensor(rng.normal(0, 0.01, is_empty.shape))
                encoder.offsets.data = is_empty * noise
            has_network = (
                bool(features or settings.hidden_layer_sizes[0]) or not has_offsets
            )
            inputs.append(
                StudentInputs(
                    torch.cat([z @ encoder.start, teacher.u[role][:, None]], 1),
                    z * encoder.scale if has_network else None,
                    batches.tensor(batches.weights[role] / len(pool)),
                )
            )
        self.inputs = tuple(inputs)

    def train(
        self, options: TrainingOptions, callbacks: list[Any]
    ) -> list[dict[str, Any]]:
        rates = {
            name: _NETWORK_RATE
            for name, _ in self.module.named_parameters()
            if "layers" in name
        }
        inputs: Any = self.inputs
        return run_net(
            self.module,
            self.batches,
            inputs,
            self.settings,
            options,
            callbacks,
            rates,
            afresh=False,
        )

    @property
    def map(self) -> StudentMap:
        return StudentMap(
            weights_of(self.module), self.module.form, self.settings.activation
        )

    @torch.no_grad()
    def vectors(self) -> tuple[Vectors, Vectors]:
        sides = []
        for role, outputs in enumerate(self.module.eval().outputs(self.inputs)):
            if not outputs.isfinite().all():
                raise diverged()
            linked, found = self.graph.linked[role], outputs.cpu().numpy()
            if (rows := self.features.get(role * self.graph.bipartite)) is not None:
                _fit_unlinked(self.encoders[role], rows[linked], found[linked])
                found[~linked] = self.map.from_features(role, rows[~linked])
            sides.append(self.map.vectors(found))
        return sides[0], sides[-1]

    def score(self, pairs: HoldOut) -> Any:
        return over_pairs(self.map.similarity, self.vectors(), *pairs.ends)

    def unseen_pairs(self, non_links: Pairs) -> HoldOut:
        """The `non_links`, and as many pairs from the shortlists."""
        best = self.batches.shortlists[0][0]
        nodes = self.rng.choice(self.graph.links.source, len(non_links))
        others = best[nodes, self.rng.integers(best.shape[1], size=len(nodes))]
        return HoldOut(self.graph, Pairs.of(nodes, others), non_links)

    def result(
        self, calibration: Any, history: list[dict[str, Any]], calibrators: Any
    ) -> Trained:
        vectors, learnt = self.vectors(), self.map
        return Trained(
            learnt.weights,
            learnt.similarity,
            vectors,
            calibration,
            history,
            calibrators,
        )


def _fit_unlinked(encoder: Any, features: Vectors, outputs: Vectors) -> None:
    """Regress the linked nodes' [y, u] on their centred `features`."""
    x, mean = features.astype(np.float64), outputs.mean(axis=0)
    gram = x.T @ x
    gram += (_RIDGE * gram.diagonal().mean() + 1e-9) * np.eye(len(gram))
    weights = np.linalg.solve(gram, x.T @ (outputs - mean))
    encoder.unlinked[:] = torch.from_numpy(np.vstack([weights, mean]))
    encoder.length.fill_(float(np.linalg.norm(outputs[:, :-1], axis=1).mean()))
