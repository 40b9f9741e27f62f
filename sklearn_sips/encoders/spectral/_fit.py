"""Fitting the spectral encoder: hold out, decompose, learn, decompose again."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from math import ceil

import numpy as np
from skorch.callbacks import Callback

from ...features import PreparedGraph
from ...graph import Graph
from ...serving import Calibration, Calibrators
from ...training import (
    Epochs,
    TrainingOptions,
    Validate,
    all_threads,
    diverged,
    load_weights,
    products_for,
    run_net,
    weights_of,
)
from ...utils._lazy import Lazy, changed
from ...utils._typing import Vectors
from ...validation import (
    HoldOut,
    Search,
    as_trained,
    calibrate,
    calibrate_suggestions,
    choose,
)
from ..base._alignment import rotation
from ..base._encoder import Task
from ..base._forms import Form, require_form
from ..base._layers import Weights
from ..base._settings import Settings
from ._batches import HiddenPairs
from ._coordinates import Basis, ReducedFeatures
from ._decomposition import Decomposition
from ._folds import MAX_FOLDS, Fold, FoldScores, Pool, can_estimate_ndcg, hold_outs
from ._map import SpectralMap
from ._model import SpectralEmbedding
from ._module import build_spectral
from ._sequential import Normalization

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
# This stands where validation links cannot tell.
_USUAL_PRODUCTS = 5
# The epochs of training before they are compared.
_FIRST_EPOCHS = 2
_N_PRODUCTS_OF_TRANSITIONS = 7
# The share of links that is held out under validation_fraction=0.
_FRACTION = 0.1


def fit_spectral(task: Task) -> SpectralEmbedding:
    form, k = require_form(task.hooks, "spectral"), task.settings.n_components
    free, offered = k - form.n_shift_columns, feature_counts(task.data)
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
    with all_threads(task.options.n_threads):
        fit = SpectralFit(form, widths, task)
        history = fit.learn(task.previous.weights if task.previous else None)
        calibration = None
        calibrators: Lazy[Calibrators] | Calibrators = None, None
        if fit.folds:  # Before the end, which lets them go.
            scored = ((FoldScores(fold, fit.map), fold.labelled) for fold in fit.folds)
            calibration = calibrate(list(scored))
            calibrators = task.calibrators(
                partial(fit.calibrators, fit.folds, calibration)
            )
        model = fit.finish()
    model = changed(
        model,
        history=task.history(history),
        calibration=calibration or calibrate(as_trained(model, task.rng)),
        calibrators=calibrators,
    )
    return model.rotated(rotation(model, task.previous)) if task.previous else model


def _mean_degree(graph: Graph) -> float:
    n_ends = len(graph.links) * (2 - graph.bipartite)
    return float(np.mean([n_ends / linked.sum() for linked in graph.linked]))


def feature_counts(data: PreparedGraph) -> dict[int, int]:
    """The number of feature columns of each side that has any."""
    sides = data.matrices[: 1 + data.graph.bipartite]
    return {side: m.shape[1] for side, m in enumerate(sides) if m is not None}


class SpectralFit:
    """The steps of one fit. `widths` are the columns that each side's features get."""

    def __init__(
        self, form: Form, widths: dict[int, int], task: Task, max_folds: int = MAX_FOLDS
    ) -> None:
        data, settings, options, rng = task.data, task.settings, task.options, task.rng
        self.graph = graph = data.graph
        self.feature_maps, self.hook_parameters = (
            data.feature_maps,
            task.hooks.parameters,
        )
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
            for side, matrix in enumerate(data.matrices)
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
            normalization=Normalization(),
            device=options.device,
        )
        self._first_loss = -np.inf
        in_order = settings.decay is not None
        tried = _N_PRODUCTS[_mean_degree(graph) >= _DENSE :]
        self.n_products = max(_USUAL_PRODUCTS, tried[0])
        if in_order:
            self.n_products = _N_PRODUCTS_OF_TRANSITIONS
        self.folds: list[Fold] = []
        # The filter can only learn from held-out links, and all are used in the end.
        fraction = options.validation_fraction or _FRACTION * (not options.watches)
        for held in hold_outs(data, fraction, in_order, rng)[:max_folds]:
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
        more = Search(folds, gain=_MIN_GAIN, least=_MIN_GAIN)
        return choose(best, lambda fold: np.array([fold.ndcg(self.map)]), more)

    def finish(self) -> SpectralEmbedding:
        """The model of all links, without a history or a calibration."""
        basis, n_decomposed = None, len(self.graph.links)
        if self.folds and n_decomposed <= _STALE * len(self.folds[0].held.rest.links):
            basis = self.folds[0].basis
            n_decomposed = len(self.folds[0].held.rest.links)
        self.folds = []
        whole = self._decompose(self.graph)
        basis = basis or whole.basis(self.n_products)
        vectors = self._vectors(whole, basis)
        gather, (left, right) = whole.products.gather, basis.vectors
        sides = (gather(left),) * 2 if left is right else (gather(left), gather(right))
        basis = replace(basis, vectors=sides)
        return self._embedding(self.graph.gathered(), basis, vectors, n_decomposed)

    def of_fold(self, fold: Fold) -> SpectralEmbedding:
        """The same, without the links that the `fold` holds out."""
        rest = fold.held.rest
        vectors = self._vectors(self._decompose(rest), fold.basis)
        return self._embedding(rest, fold.basis, vectors, len(rest.links))

    def _embedding(
        self, graph: Graph, basis: Basis, vectors: tuple[Vectors, Vectors], n_links: int
    ) -> SpectralEmbedding:
        return SpectralEmbedding(
            graph=graph,
            feature_maps=self.feature_maps,
            settings=self.settings,
            hook_parameters=self.hook_parameters,
            history=[],
            weights=self.map.weights,
            vectors=vectors,
            inner_product=self.map.similarity(basis.values, self.settings.n_components),
            form=self.module.form,
            basis=basis,
            features=self.features,
            n_decomposed=n_links,
        )

    @property
    def map(self) -> SpectralMap:
        return SpectralMap(
            weights_of(self.module), self.module.form, self.settings.activation
        )

    def _vectors(self, links: Decomposition, basis: Basis) -> tuple[Vectors, Vectors]:
        with np.errstate(all="ignore"):
            vectors = links.vectors(self.map, basis)
        if not all(np.isfinite(side).all() for side in vectors):
            raise diverged()
        return vectors

    def learn(self, start: Weights | None) -> Epochs:
        """Train the filter and the networks on the folds, and give the history."""
        options, folds = self.options, self.folds
        if start is not None:
            load_weights(self.module, start)
        if not folds:
            return []
        # So few numbers cannot overfit, so the pairs that they learn from validate too.
        validate = Validate(
            folds[0].labelled, lambda: FoldScores(folds[0], self.map), options.records
        )
        return self._train(folds, self.settings, options, [validate], afresh=not start)

    def _train(
        self,
        folds: list[Fold],
        settings: Settings,
        options: TrainingOptions,
        callbacks: list[Callback],
        *,
        afresh: bool,
    ) -> Epochs:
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

    def calibrators(
        self, folds: list[Fold], calibration: Calibration, rng: np.random.Generator
    ) -> Calibrators:
        models = (
            (replace(self.of_fold(fold), calibration=calibration), fold.held.links)
            for fold in folds
        )
        return calibrate_suggestions(models, len(folds), rng)
