"""Fitting the spectral encoder: hold out, decompose, learn, decompose again."""

from collections.abc import Iterable, Iterator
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
    over_pairs,
)
from ..features import PreparedGraph
from ..graph import Graph, HoldOut, choose_hidden, training_pairs
from ..nn import CSIPS, IPDS, IPS, SIPS, WIPS
from ..training import (
    Trained,
    TrainingOptions,
    Validate,
    WarmStart,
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


def check_spectral_memory(n_nodes: int, n_rows: int, n_columns: int) -> None:
    """`n_rows` are those of an edge list that is not yet a graph."""
    check_memory(
        18 * n_nodes * (n_columns + 16) + 30 * n_rows,
        f"Decomposing a graph of {n_nodes:,} nodes or more",
        "Lower n_components, or fit on a part of the graph.",
    )


def build_spectral(
    hooks: Hooks, settings: Settings, graph: Graph, n_blocks: int, seed: int = 0
) -> SpectralModule:
    """A fresh module, for `n_blocks` sides with features."""
    kind = type(hooks.make_similarity(settings.loss))
    if kind not in _FORMS:
        raise ValueError(
            f"encoder='spectral' has no form for the similarity {kind.__name__}. "
            "It serves the IPS, SIPS, IPDS, C-SIPS and WIPS embeddings."
        )
    generator = torch.Generator().manual_seed(seed)
    return SpectralModule(
        _FORMS[kind], settings, 2 - graph.symmetric, n_blocks, generator
    )


def decompose(
    graph: Graph,
    features: list[ReducedFeatures],
    k: int,
    seed: int,
    device: torch.device | str = "cpu",
    basis: Basis | None = None,
) -> tuple[Basis, Iterator[Coordinates]]:
    """`k` eigenpairs, unless a `basis` is given, and each role's coordinates."""
    links = SpectralGraph(graph, features, multiply)
    if basis is None:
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
    fit = _SpectralFit(hooks, prepared, settings, options, rng)
    if start is not None:
        load_weights(fit.module, start.weights)
    with torch_threads(options.n_threads), threadpool_limits(options.n_threads, "blas"):
        return fit.run(afresh=start is None)


class _SpectralFit:
    def __init__(
        self,
        hooks: Hooks,
        prepared: PreparedGraph,
        settings: Settings,
        options: TrainingOptions,
        rng: np.random.Generator,
    ) -> None:
        self.prepared, self.graph = prepared, prepared.graph
        self.settings, self.options, self.rng = settings, options, rng
        sides = prepared.matrices[: 1 + self.graph.bipartite]
        self.matrices = {side: m for side, m in enumerate(sides) if m is not None}
        n_blocks, k = len(self.matrices), settings.n_components
        seed = int(rng.integers(2**62))
        self.module = build_spectral(hooks, settings, self.graph, n_blocks, seed)
        free = k - self.module.form.n_shift_columns
        if free <= n_blocks:
            raise ValueError(
                f"n_components must be at least {k - free + n_blocks + 1} here: "
                f"under encoder='spectral', the shift takes {k - free}, and the links "
                f"and each side's features at least one. Got {k}."
            )
        self.widths = {
            side: max(1, min(matrix.shape[1], int(_FEATURE_SHARE * free / n_blocks)))
            for side, matrix in self.matrices.items()
        }
        self.n_eigenvectors = free - sum(self.widths.values())
        n_nodes = sum(self.graph.shape[: 2 - self.graph.symmetric])
        check_spectral_memory(n_nodes, 0, k + 3 * sum(self.widths.values()))

    def run(self, *, afresh: bool) -> tuple[Trained, dict[str, Any]]:
        graph, rng, seed = self.graph, self.rng, int(self.rng.integers(2**31))
        features = [
            ReducedFeatures.fit(
                side, matrix, graph.linked[side], self.widths[side], seed
            )
            for side, matrix in self.matrices.items()
        ]
        arguments = features, self.n_eigenvectors, seed, self.options.device
        folds = []
        for held in self._hold_outs():
            found, sides = decompose(held.rest, *arguments)
            folds.append(Fold(held, found, list(sides)))
        history, calibration = self._learn(folds, afresh) if folds else ([], None)
        calibrators, basis, n_decomposed = (None, None), None, len(graph.links)
        if calibration is not None:
            scored = (
                (
                    f.held,
                    self._similarity(f.basis),
                    self._vectors(f.basis, f.coordinates),
                )
                for f in folds
            )
            calibrators = self.options.calibrate(scored, len(folds), calibration, rng)
            if n_decomposed <= _STALE * len(folds[0].held.rest.links):
                basis, n_decomposed = folds[0].basis, len(folds[0].held.rest.links)
            del folds, held, found, sides
        basis, sides = decompose(graph, *arguments, basis)
        vectors, similarity = self._vectors(basis, sides), self._similarity(basis)
        if calibration is None:
            pairs = training_pairs(graph, rng)
            h = over_pairs(similarity, vectors, *pairs.ends)
            calibration = Calibration.fit(h, pairs.is_link)
        weights = weights_of(self.module)
        own = {"form": self.module.form, "basis": basis, "features": features}
        return (
            Trained(weights, similarity, vectors, calibration, history, calibrators),
            own | {"n_decomposed": n_decomposed},
        )

    @property
    def _map(self) -> SpectralMap:
        return SpectralMap(
            weights_of(self.module), self.module.form, self.settings.activation
        )

    def _vectors(
        self, basis: Basis, sides: Iterable[Coordinates]
    ) -> tuple[Vectors, Vectors]:
        with np.errstate(all="ignore"):
            vectors = [
                self._map.vectors(basis.values, *side) for side in enumerate(sides)
            ]
        if not all(np.isfinite(side).all() for side in vectors):
            raise diverged()
        return vectors[0], vectors[-1]

    def _similarity(self, basis: Basis) -> InnerProduct:
        return self._map.similarity(basis.values, self.settings.n_components)

    def _hold_outs(self) -> list[HoldOut]:
        graph = self.graph
        size = min(self.options.validation_fraction * len(graph.links), _MAX_HIDDEN)
        if size * _MAX_FOLDS < _MIN_HIDDEN:
            return []
        n_folds = min(_MAX_FOLDS, ceil(_ENOUGH_HIDDEN / size))
        left, right = (matrix is not None for matrix in self.prepared.matrices)
        hidden = choose_hidden(
            graph, size / len(graph.links), n_folds, (left, right), self.rng
        )
        return [HoldOut.of(graph, *masks) for masks in hidden]

    def _learn(
        self, folds: list[Fold], afresh: bool
    ) -> tuple[list[dict[str, Any]], Calibration]:
        graph, options = self.graph, self.options
        batches = HiddenPairs(graph, folds, self.settings, self.rng, options.device)
        labelled = [fold.held.with_negatives(graph, self.rng) for fold in folds]

        def score(pairs: HoldOut, fold: Fold = folds[0]) -> NDArray[np.float64]:
            sides = fold.coordinates[0], fold.coordinates[-1]
            ends = map(Coordinates.take, sides, pairs.ends)
            return self._similarity(fold.basis)(*self._vectors(fold.basis, ends))

        # So few numbers cannot overfit, so the pairs that they learn from validate too.
        validate = Validate(labelled[0], score, graph, None, options.records)
        self.module.to(options.device)
        history = run_net(
            self.module, batches, (), self.settings, options, [validate], afresh=afresh
        )
        h = np.concatenate(list(map(score, labelled, folds)))
        is_link = np.concatenate([pairs.is_link for pairs in labelled])
        return history, Calibration.fit(h, is_link)
