"""Fitting the spectral encoder: hold out, decompose, learn, decompose again."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from math import ceil
from typing import Any

import numpy as np
import torch

from .._calibration import Calibration
from ..encoders import (
    Basis,
    Form,
    Hooks,
    InnerProduct,
    ReducedFeatures,
    Settings,
    SpectralMap,
    Vectors,
    Weights,
    over_pairs,
)
from ..features import PreparedGraph
from ..graph import Graph, HoldOut, training_pairs
from ..nn import CSIPS, IPDS, IPS, SIPS, WIPS
from ..training import (
    Trained,
    TrainingOptions,
    Validate,
    WarmStart,
    all_threads,
    build_similarity,
    diverged,
    load_weights,
    run_net,
    weights_of,
    when_needed,
)
from ._batches import HiddenPairs
from ._decomposition import Decomposition
from ._folds import Fold, Pool, can_estimate_ndcg, hold_outs
from ._module import SpectralModule
from ._tall import products_for

_FORMS: dict[type, Form] = {
    IPS: Form(False, 0),
    CSIPS: Form(False, 0),
    SIPS: Form(False, 1),
    IPDS: Form(True, 2),
    WIPS: Form(True, 2),
}
# A basis serves for a graph that has up to this many times the links that it came from.
_STALE = 1.05
# The share of the columns that go to features, if there are as many.
_FEATURE_SHARE = 0.75
# The numbers of products that are tried. On many graphs the eigenvectors are better
# left unconverged: what remains of their random start keeps small groups apart.
_N_PRODUCTS = 3, 7, 15
# The next of them must raise the validation NDCG by this factor, which is its noise.
_MIN_GAIN = 1.02
# From this mean degree on, the fewest are not tried.
_DENSE = 50
# The epochs of training before they are compared.
_FIRST_EPOCHS = 2
_N_PRODUCTS_OF_TRANSITIONS = 7
# The share of links that is held out under validation_fraction=0.
_FRACTION = 0.1


def form_of(hooks: Hooks) -> Form | None:
    """None for a similarity that is no plain inner product."""
    return _FORMS.get(type(build_similarity(hooks, "softmax")))


def require_form(hooks: Hooks, encoder: str) -> Form:
    if (form := form_of(hooks)) is None:
        kind = type(hooks.make_similarity("softmax")).__name__
        raise ValueError(
            f"encoder={encoder!r} has no form for the similarity {kind}. "
            "It serves the IPS, SIPS, IPDS, C-SIPS and WIPS embeddings."
        )
    return form


def build_spectral(
    form: Form, settings: Settings, graph: Graph, n_blocks: int, seed: int = 0
) -> SpectralModule:
    """A fresh module, for `n_blocks` sides with features."""
    generator = torch.Generator().manual_seed(seed)
    return SpectralModule(form, settings, 2 - graph.symmetric, n_blocks, generator)


def fit_spectral(
    hooks: Hooks,
    prepared: PreparedGraph,
    settings: Settings,
    options: TrainingOptions,
    rng: np.random.Generator,
    start: WarmStart | None,
) -> tuple[Trained, dict[str, Any]]:
    """What any encoder learns, and the further fields of a fitted spectral one."""
    form, k = require_form(hooks, "spectral"), settings.n_components
    free, offered = k - form.n_shift_columns, feature_counts(prepared)
    if free <= len(offered):
        raise ValueError(
            f"n_components must be at least {k - free + len(offered) + 1} here: "
            f"under encoder='spectral', the shift takes {k - free}, and the links "
            f"and each side's features at least one. Got {k}."
        )
    widths = {
        side: max(1, min(n, int(_FEATURE_SHARE * free / len(offered))))
        for side, n in offered.items()
    }
    with all_threads(options.n_threads):
        fit = SpectralFit(form, widths, prepared, settings, options, rng)
        history = fit.learn(start.weights if start else None)
        calibration, calibrators = None, None
        if fit.folds:
            calibration = fit.calibration()
            calibrate = partial(_calibrators, fit, fit.folds, calibration)
            calibrators = when_needed(prepared.graph, options, calibrate, rng)
            del calibrate  # It holds the folds.
        vectors, own = fit.finish()
    similarity = fit.similarity(own["basis"])
    if calibration is None:
        pairs = training_pairs(prepared.graph, rng)
        h = over_pairs(similarity, vectors, *pairs.ends)
        calibration = Calibration.fit(h, pairs.is_link)
    weights = weights_of(fit.module)
    return Trained(weights, similarity, vectors, calibration, history, calibrators), own


def _calibrators(
    fit: "SpectralFit",
    folds: list[Fold],
    calibration: Calibration,
    rng: np.random.Generator,
) -> Any:
    scored = (
        (fold.held, fit.similarity(fold.basis), fit.vectors(fold.held.rest, fold.basis))
        for fold in folds
    )
    return fit.options.calibrate(scored, len(folds), calibration, rng)


def _mean_degree(graph: Graph) -> float:
    n_ends = len(graph.links) * (2 - graph.bipartite)
    return float(np.mean([n_ends / linked.sum() for linked in graph.linked]))


def feature_counts(prepared: PreparedGraph) -> dict[int, int]:
    """The number of feature columns of each side that has any."""
    sides = prepared.matrices[: 1 + prepared.graph.bipartite]
    return {side: m.shape[1] for side, m in enumerate(sides) if m is not None}


class SpectralFit:
    """The steps of one fit. `widths` are the columns that each side's features get."""

    def __init__(
        self,
        form: Form,
        widths: dict[int, int],
        prepared: PreparedGraph,
        settings: Settings,
        options: TrainingOptions,
        rng: np.random.Generator,
    ) -> None:
        self.graph = graph = prepared.graph
        self.settings, self.options, self.rng = settings, options, rng
        k, n_features = settings.n_components, sum(widths.values())
        products = products_for(graph, options.device)
        products.check_room(sum(graph.shape[: 2 - graph.symmetric]), k + 3 * n_features)
        self.module = build_spectral(
            form, settings, graph, len(widths), int(rng.integers(2**62))
        )
        seed = int(rng.integers(2**31))
        self.features = [
            ReducedFeatures.fit(side, matrix, graph.linked[side], widths[side], seed)
            for side, matrix in enumerate(prepared.matrices)
            if side in widths and matrix is not None
        ]
        self._decompose = partial(
            Decomposition,
            features=[
                replace(f, rows=products.distribute(f.rows)) for f in self.features
            ],
            k=k - form.n_shift_columns - n_features,
            seed=seed,
            decay=settings.decay,
            device=options.device,
        )
        self._first_loss = -np.inf
        in_order, degree = settings.decay is not None, _mean_degree(graph)
        # This stands where validation links cannot tell. Dense graphs need more.
        self.n_products = min(5 + 4 * int(degree / 25), 13)
        if in_order:
            self.n_products = _N_PRODUCTS_OF_TRANSITIONS
        tried = _N_PRODUCTS[degree >= _DENSE :]
        self.folds: list[Fold] = []
        # The filter can only learn from held-out links, and all are used in the end.
        fraction = options.validation_fraction or _FRACTION * (not options.watches)
        for held in hold_outs(prepared, fraction, in_order, rng):
            chooses = not (self.folds or in_order) and can_estimate_ndcg(graph)
            counts = tried if chooses else [self.n_products]
            self.folds.append(self._best_fold(held, counts))
            self.n_products = self.folds[0].basis.n_products

    def _best_fold(self, held: HoldOut, counts: Sequence[int]) -> Fold:
        """Take more products for as long as the held-out links rank higher."""
        rest = self._decompose(held.rest)
        labelled = held.with_negatives(self.graph, self.rng)
        pools = [Pool.of(self.graph, held, role, self.rng) for role in rest.links.roles]
        fold_of = partial(Fold.of, held, labelled, [pools[0], pools[-1]], rest)
        folds = map(fold_of, rest.bases(counts))
        best = next(folds)
        if len(counts) == 1:
            return best
        # An untrained filter would always ask for the fewest.
        short = replace(
            self.settings, max_iter=min(_FIRST_EPOCHS, ceil(self.settings.max_iter / 2))
        )
        self._train([best], short, self.options.quiet(), [], afresh=False)
        highest = best.ndcg(self._map)
        for fold in folds:
            if (ndcg := fold.ndcg(self._map)) <= _MIN_GAIN * highest:
                break
            best, highest = fold, ndcg
        return best

    def finish(self) -> tuple[tuple[Vectors, Vectors], dict[str, Any]]:
        """The vectors from all links, and the fields of a fitted spectral embedding."""
        basis, n_decomposed = None, len(self.graph.links)
        if self.folds and n_decomposed <= _STALE * len(self.folds[0].held.rest.links):
            basis, n_decomposed = (
                self.folds[0].basis,
                len(self.folds[0].held.rest.links),
            )
        self.folds = []
        whole = self._decompose(self.graph)
        basis = basis or whole.basis(self.n_products)
        vectors = self._vectors(whole, basis)
        gather, (left, right) = whole.products.gather, basis.vectors
        sides = (gather(left),) * 2 if left is right else (gather(left), gather(right))
        return vectors, {
            "form": self.module.form,
            "basis": replace(basis, vectors=sides),
            "features": self.features,
            "n_decomposed": n_decomposed,
        }

    @property
    def _map(self) -> SpectralMap:
        return SpectralMap(
            weights_of(self.module), self.module.form, self.settings.activation
        )

    def vectors(self, graph: Graph, basis: Basis) -> tuple[Vectors, Vectors]:
        """Those of all nodes, from their links in `graph`."""
        return self._vectors(self._decompose(graph), basis)

    def _vectors(self, links: Decomposition, basis: Basis) -> tuple[Vectors, Vectors]:
        with np.errstate(all="ignore"):
            vectors = links.vectors(self._map, basis)
        if not all(np.isfinite(side).all() for side in vectors):
            raise diverged()
        return vectors

    def similarity(self, basis: Basis) -> InnerProduct:
        return self._map.similarity(basis.values, self.settings.n_components)

    def learn(self, start: Weights | None) -> list[dict[str, Any]]:
        """Train the filter and the networks on the folds, and give the history."""
        options, folds = self.options, self.folds
        if start is not None:
            load_weights(self.module, start)
        if not folds:
            return []
        # So few numbers cannot overfit, so the pairs that they learn from validate too.
        score = partial(self._score, folds[0])
        validate = Validate(folds[0].labelled, score, self.graph, None, options.records)
        return self._train(folds, self.settings, options, [validate], afresh=not start)

    def _train(
        self,
        folds: list[Fold],
        settings: Settings,
        options: TrainingOptions,
        callbacks: list[Any],
        *,
        afresh: bool,
    ) -> list[dict[str, Any]]:
        batches = HiddenPairs(folds, settings, self.rng, options.device)
        module = self.module.to(options.device)
        history = run_net(
            module,
            batches,
            (),
            settings,
            options,
            callbacks,
            afresh=afresh,
            earlier_loss=self._first_loss,
        )
        self._first_loss = history[0]["train_loss"]
        return history

    def calibration(self) -> Calibration:
        h = np.concatenate([self._score(fold, fold.labelled) for fold in self.folds])
        is_link = np.concatenate([fold.labelled.is_link for fold in self.folds])
        return Calibration.fit(h, is_link)

    def _score(self, fold: Fold, pairs: HoldOut) -> Any:
        with np.errstate(all="ignore"):
            if not np.isfinite(h := fold.h(self._map, pairs)).all():
                raise diverged()
        return h
