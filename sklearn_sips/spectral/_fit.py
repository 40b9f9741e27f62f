"""Fitting the spectral encoder: hold out, decompose, learn, decompose again."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from math import ceil
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from .._calibration import Calibration
from .._memory import check_memory
from ..encoders import (
    Basis,
    Coordinates,
    Form,
    Hooks,
    InnerProduct,
    ReducedFeatures,
    Settings,
    SpectralGraph,
    SpectralMap,
    Vectors,
    Weights,
    over_pairs,
)
from ..features import PreparedGraph
from ..graph import Graph, HoldOut, choose_hidden, latest_events, training_pairs
from ..nn import CSIPS, IPDS, IPS, SIPS, WIPS
from ..training import (
    Trained,
    TrainingOptions,
    Validate,
    WarmStart,
    build_similarity,
    diverged,
    load_weights,
    run_net,
    torch_threads,
    weights_of,
)
from ._batches import Fold, HiddenPairs
from ._eigenpairs import leading_pairs
from ._module import SpectralModule
from ._tall import multiply

_FORMS: dict[type, Form] = {
    IPS: Form(False, 0),
    CSIPS: Form(False, 0),
    SIPS: Form(False, 1),
    IPDS: Form(True, 2),
    WIPS: Form(True, 2),
}
# The filter is a few dozen numbers, so a fold holds out at most `_MAX_HIDDEN` links.
# A small graph has several folds, to come near `_ENOUGH_HIDDEN` in all. With fewer than
# `_MIN_HIDDEN` in all, nothing is learnt.
_MAX_HIDDEN, _ENOUGH_HIDDEN, _MIN_HIDDEN = 20_000, 3_000, 10
_MAX_FOLDS = 4
# A basis serves for a graph that has up to this many times the links that it came from.
_STALE = 1.05
# The share of the columns that go to features, if there are as many.
_FEATURE_SHARE = 0.75
# On a sparse graph the eigenvectors are better left unconverged: what remains of their
# random start keeps small groups apart. A dense one gains from more products, so there
# are four more for each 25 of the mean degree.
_MIN_PRODUCTS, _MAX_PRODUCTS = 5, 13
# The products for a matrix of transitions.
_IN_ORDER = 7


def check_spectral_memory(n_nodes: int, n_rows: int, n_columns: int) -> None:
    """`n_rows` are those of an edge list that is not yet a graph."""
    check_memory(
        18 * n_nodes * (n_columns + 16) + 30 * n_rows,
        f"Decomposing a graph of {n_nodes:,} nodes or more",
        "Lower n_components, or fit on a part of the graph.",
    )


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


def decompose(
    graph: Graph,
    features: list[ReducedFeatures],
    k: int,
    seed: int,
    device: torch.device | str = "cpu",
    basis: Basis | None = None,
    decay: float | None = None,
) -> tuple[Basis, Iterator[Coordinates]]:
    """`k` eigenpairs, unless a `basis` is given, and each role's coordinates.

    With a `decay`, they are those of the transitions.
    """
    links = SpectralGraph(graph, features, multiply)
    if basis is None and decay is not None:
        values, (left, _) = leading_pairs(
            links.transitions.normalized, k, _IN_ORDER, seed, torch.device(device)
        )
        basis = Basis(values, (links.transitions.contexts(left), left), 0.0, decay)
    elif basis is None:
        matrices, tau = links.normalized()
        n_products = min(_MIN_PRODUCTS + 4 * int(links.mean_degree / 25), _MAX_PRODUCTS)
        basis = Basis(
            *leading_pairs(matrices, k, n_products, seed, torch.device(device)), tau
        )
    return basis, (links.coordinates(basis, role) for role in links.roles)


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
            scored = (
                (f.held, fit.similarity(f.basis), fit.vectors(f.basis, f.coordinates))
                for f in fit.folds
            )
            calibrators = options.calibrate(scored, len(fit.folds), calibration, rng)
        vectors, own = fit.finish()
    similarity = fit.similarity(own["basis"])
    if calibration is None:
        pairs = training_pairs(prepared.graph, rng)
        h = over_pairs(similarity, vectors, *pairs.ends)
        calibration = Calibration.fit(h, pairs.is_link)
    weights = weights_of(fit.module)
    return Trained(weights, similarity, vectors, calibration, history, calibrators), own


@contextmanager
def all_threads(n_threads: int) -> Iterator[None]:
    """Set the threads of torch and of NumPy's products."""
    with torch_threads(n_threads), threadpool_limits(n_threads, "blas"):
        yield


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
        self.prepared, self.graph = prepared, (graph := prepared.graph)
        self.settings, self.options, self.rng = settings, options, rng
        k, n_features = settings.n_components, sum(widths.values())
        check_spectral_memory(
            sum(graph.shape[: 2 - graph.symmetric]), 0, k + 3 * n_features
        )
        self.module = build_spectral(
            form, settings, graph, len(widths), int(rng.integers(2**62))
        )
        seed = int(rng.integers(2**31))
        self.features = [
            ReducedFeatures.fit(side, matrix, graph.linked[side], widths[side], seed)
            for side, matrix in enumerate(prepared.matrices)
            if side in widths and matrix is not None
        ]
        n_eigenvectors = k - form.n_shift_columns - n_features
        self._decompose = partial(
            decompose,
            features=self.features,
            k=n_eigenvectors,
            seed=seed,
            device=options.device,
            decay=settings.decay,
        )
        self.folds: list[Fold] = []
        for held in self._hold_outs():
            basis, sides = self._decompose(held.rest)
            self.folds.append(Fold(held, basis, list(sides)))

    def finish(self) -> tuple[tuple[Vectors, Vectors], dict[str, Any]]:
        """The vectors from all links, and the fields of a fitted spectral embedding."""
        basis, n_decomposed = None, len(self.graph.links)
        if self.folds and n_decomposed <= _STALE * len(self.folds[0].held.rest.links):
            basis, n_decomposed = (
                self.folds[0].basis,
                len(self.folds[0].held.rest.links),
            )
        self.folds = []
        basis, sides = self._decompose(self.graph, basis=basis)
        own = {"form": self.module.form, "basis": basis, "features": self.features}
        return self.vectors(basis, sides), own | {"n_decomposed": n_decomposed}

    @property
    def _map(self) -> SpectralMap:
        return SpectralMap(
            weights_of(self.module), self.module.form, self.settings.activation
        )

    def vectors(
        self, basis: Basis, sides: Iterable[Coordinates]
    ) -> tuple[Vectors, Vectors]:
        with np.errstate(all="ignore"):
            vectors = [
                self._map.vectors(basis.values, *side) for side in enumerate(sides)
            ]
        if not all(np.isfinite(side).all() for side in vectors):
            raise diverged()
        return vectors[0], vectors[-1]

    def similarity(self, basis: Basis) -> InnerProduct:
        return self._map.similarity(basis.values, self.settings.n_components)

    def _hold_outs(self) -> list[HoldOut]:
        graph = self.graph
        size = min(self.options.validation_fraction * len(graph.links), _MAX_HIDDEN)
        if size * _MAX_FOLDS < _MIN_HIDDEN:
            return []
        if self.settings.decay is not None:
            size = min(size, graph.linked[0].sum())
            n_folds = min(_MAX_FOLDS, ceil(_ENOUGH_HIDDEN / size))
            return latest_events(graph, ceil(size), n_folds, self.rng)
        n_folds = min(_MAX_FOLDS, ceil(_ENOUGH_HIDDEN / size))
        left, right = (matrix is not None for matrix in self.prepared.matrices)
        hidden = choose_hidden(
            graph, size / len(graph.links), n_folds, (left, right), self.rng
        )
        return [HoldOut.of(graph, *masks) for masks in hidden]

    def learn(self, start: Weights | None) -> list[dict[str, Any]]:
        """Train the filter and the networks on the folds, and give the history."""
        graph, options, folds = self.graph, self.options, self.folds
        if start is not None:
            load_weights(self.module, start)
        if not folds:
            return []
        batches = HiddenPairs(graph, folds, self.settings, self.rng, options.device)
        self._labelled = [fold.held.with_negatives(graph, self.rng) for fold in folds]
        # So few numbers cannot overfit, so the pairs that they learn from validate too.
        validate = Validate(
            self._labelled[0], self._score, graph, None, options.records
        )
        self.module.to(options.device)
        return run_net(
            self.module,
            batches,
            (),
            self.settings,
            options,
            [validate],
            afresh=start is None,
        )

    def calibration(self) -> Calibration:
        h = np.concatenate(list(map(self._score, self._labelled, self.folds)))
        return Calibration.fit(
            h, np.concatenate([pairs.is_link for pairs in self._labelled])
        )

    def _score(self, pairs: HoldOut, fold: Fold | None = None) -> NDArray[np.float64]:
        fold = fold or self.folds[0]
        sides = fold.coordinates[0], fold.coordinates[-1]
        ends = map(Coordinates.take, sides, pairs.ends)
        return self.similarity(fold.basis)(*self.vectors(fold.basis, ends))
