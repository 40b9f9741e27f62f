"""Fitting a spectral embedding: hide, decompose, learn, decompose again."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from math import ceil
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from ..._memory import check_memory
from ...base import Calibration, Chances, Validation, Vectors, over_pairs, torch_threads
from ...features import PreparedGraph
from ...graph import choose_hidden
from ...nn import Similarity
from .._architecture import Hooks
from .._fitted import FittedEmbedding
from .._settings import Settings
from ..training import (
    Control,
    Snapshot,
    Validate,
    diverged,
    fit_chances,
    joined_history,
    run_net,
)
from ._coordinates import Basis, Content, Coordinates, Links
from ._filter import SpectralModule
from ._fitted import FittedSpectral, build_spectral, lay_out, similarity_for
from ._queries import HiddenPairs, Hiding

# A few dozen numbers need no more hidden links than the first, and no fewer than the
# second. Small graphs hide several sets in turn, to come near the third.
_MOST_HIDDEN, _LEAST_HIDDEN, _ENOUGH_HIDDEN = 20_000, 10, 3_000
_MOST_HIDINGS = 4
# A basis serves for a graph that has up to this many times the links that it came from.
_STALE = 1.05
# The share of the columns that go to features, if there are as many.
_FEATURE_SHARE = 0.75


def check_spectral_memory(n_nodes: int, n_rows: int, n_columns: int) -> None:
    """`n_rows` are those of an edge list that is not yet a graph."""
    check_memory(
        18 * n_nodes * (n_columns + 16) + 30 * n_rows,
        f"Decomposing a graph of {n_nodes:,} nodes or more",
        "Lower n_components, or fit on a part of the graph.",
    )


@dataclass(frozen=True)
class SpectralPlan:
    """A fit that has passed every check. `widths` are the eigenvectors' and then each
    side's features'."""

    prepared: PreparedGraph
    settings: Settings
    hooks: Hooks
    control: Control
    module: SpectralModule
    widths: list[int]
    rng: np.random.Generator
    previous: FittedEmbedding | None

    @classmethod
    def make(
        cls,
        prepared: PreparedGraph,
        settings: Settings,
        hooks: Hooks,
        control: Control,
        rng: np.random.Generator,
        previous: FittedEmbedding | None,
    ) -> "SpectralPlan":
        graph, k = prepared.graph, settings.n_components
        sides = prepared.matrices[: 1 + graph.bipartite]
        offered = [matrix.shape[1] for matrix in sides if matrix is not None]
        generator = torch.Generator().manual_seed(int(rng.integers(2**62)))
        module = build_spectral(hooks, settings, graph, len(offered), generator)
        free = k - module.form.n_shift_columns
        if free <= len(offered):
            raise ValueError(
                f"n_components must be at least {k - free + len(offered) + 1} here: "
                f"under encoder='spectral', the shift takes {k - free}, and the links "
                f"and each side's features at least one. Got {k}."
            )
        widths = [
            max(1, min(n, int(_FEATURE_SHARE * free / len(offered)))) for n in offered
        ]
        n_nodes = graph.shape[0] if graph.symmetric else sum(graph.shape)
        check_spectral_memory(n_nodes, 0, k + 3 * sum(widths))
        if previous is not None:
            module.load_state_dict(previous.module.state_dict())
        return cls(
            prepared,
            settings,
            hooks,
            control,
            module,
            [free - sum(widths), *widths],
            rng,
            previous,
        )

    def run(self, n_threads: int) -> FittedSpectral:
        with torch_threads(n_threads), threadpool_limits(n_threads, "blas"):
            return self._run()

    def _run(self) -> FittedSpectral:
        prepared, module, previous = self.prepared, self.module, self.previous
        graph, seed = prepared.graph, int(self.rng.integers(2**31))
        described = [
            (s, m)
            for s, m in enumerate(prepared.matrices[: 1 + graph.bipartite])
            if m is not None
        ]
        contents = [
            Content.fit(side, matrix, graph.linked[side], width, seed)
            for (side, matrix), width in zip(described, self.widths[1:], strict=True)
        ]
        hidings = list(self._hide(contents, seed))
        history, calibration = self._learn(hidings) if hidings else ([], None)
        module.cpu()
        chances: tuple[Chances | None, Chances | None] = None, None
        if calibration is not None:
            chances = fit_chances(
                map(self._snapshot, hidings), len(hidings), calibration, self.rng
            )

        n_decomposed, basis = len(graph.links), None
        if hidings and n_decomposed <= _STALE * (
            n := n_decomposed - hidings[0].is_link.sum()
        ):
            basis, n_decomposed = hidings[0].basis, int(n)
        del hidings
        links = Links(graph, contents)
        basis = basis or links.decompose(self.widths[0], seed, self.control.device)
        vectors = self._vectors(
            basis, (links.coordinates(basis, role) for role in links.roles)
        )
        if calibration is None:
            pairs = Validation.on_training_links(graph, self.rng)
            h = over_pairs(self._similarity(basis), vectors, pairs.source, pairs.target)
            calibration = Calibration.fit(h, pairs.is_link)
        return FittedSpectral(
            graph,
            self.settings,
            self.hooks.parameters,
            prepared.feature_maps,
            module,
            vectors,
            calibration,
            joined_history(previous.history if previous else [], history),
            chances,
            basis,
            contents,
            n_decomposed,
            self.hooks.make_similarity(self.settings.loss),
        )

    def _vectors(
        self, basis: Basis, sides: Iterable[Coordinates]
    ) -> tuple[Vectors, Vectors]:
        vectors = [
            lay_out(self.module, basis.values, *side) for side in enumerate(sides)
        ]
        if not all(np.isfinite(side).all() for side in vectors):
            raise diverged()
        return vectors[0], vectors[-1]

    def _similarity(self, basis: Basis) -> Similarity:
        given = self.hooks.make_similarity(self.settings.loss)
        return similarity_for(
            self.module, basis.values, given, self.settings.n_components
        )

    def _snapshot(self, hiding: Hiding) -> Snapshot:
        vectors, links = (
            self._vectors(hiding.basis, hiding.coordinates),
            hiding.pairs[hiding.is_link],
        )
        return Snapshot(
            self._similarity(hiding.basis),
            vectors,
            hiding.rest,
            (links.source, links.target),
        )

    def _hide(self, contents: list[Content], seed: int) -> Iterator[Hiding]:
        graph = self.prepared.graph
        size = min(self.control.validation_fraction * len(graph.links), _MOST_HIDDEN)
        if size * _MOST_HIDINGS < _LEAST_HIDDEN:
            return
        n_hidings = min(_MOST_HIDINGS, ceil(_ENOUGH_HIDDEN / size))
        left, right = (matrix is not None for matrix in self.prepared.matrices)
        for masks in choose_hidden(
            graph, size / len(graph.links), n_hidings, (left, right), self.rng
        ):
            rest = Links(graph.without(*masks), contents)
            basis = rest.decompose(self.widths[0], seed, self.control.device)
            pairs = graph.links[masks[0]] + graph.non_links[masks[1]]
            is_link = np.arange(len(pairs)) < masks[0].sum()
            yield Hiding(
                pairs,
                is_link,
                rest.graph,
                basis,
                [rest.coordinates(basis, r) for r in rest.roles],
            )

    def _learn(self, hidings: list[Hiding]) -> tuple[list[dict[str, Any]], Calibration]:
        graph, control, first = self.prepared.graph, self.control, hidings[0]
        batches = HiddenPairs(graph, hidings, self.settings, self.rng, control.device)
        held = [
            Validation.of_hidden(h.pairs, h.is_link, graph, self.rng) for h in hidings
        ]

        def score(pairs: Validation, hiding: Hiding = first) -> NDArray[np.float64]:
            sides = hiding.coordinates[0], hiding.coordinates[-1]
            ends = [
                side.take(rows)
                for side, rows in zip(sides, (pairs.source, pairs.target), strict=True)
            ]
            at = np.arange(len(pairs.source))
            return over_pairs(
                self._similarity(hiding.basis),
                self._vectors(hiding.basis, ends),
                at,
                at,
            )

        # So few numbers cannot learn pairs by heart, so the hidden ones validate too.
        validate = Validate(held[0], score, graph, None, control.records)
        self.module.to(control.device)
        history = run_net(
            self.module,
            batches,
            (),
            self.settings,
            control,
            [validate],
            afresh=not self.previous,
        )
        h = np.concatenate(list(map(score, held, hidings)))
        return history, Calibration.fit(
            h, np.concatenate([pairs.is_link for pairs in held])
        )
