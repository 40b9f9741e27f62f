"""A fitted spectral embedding, and how its vectors are laid out for a similarity."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import sqrt
from typing import Any, cast

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray

from ..._memory import chunks
from ...base import Vectors, in_double
from ...features import FeatureMaps, Matrix, NewNodes
from ...graph import Graph, take_rows
from ...nn import IPDS, WIPS, Similarity
from .._architecture import Hooks
from .._fitted import FittedEmbedding
from .._settings import Settings
from ._coordinates import N_COUNTS, N_ROUNDS, Basis, Content, Coordinates, Links
from ._filter import FORMS, NodeNetwork, SpectralModule


def build_spectral(
    hooks: Hooks,
    settings: Settings,
    graph: Graph,
    n_contents: int,
    generator: torch.Generator,
) -> SpectralModule:
    kind = type(hooks.make_similarity(settings.loss))
    if kind not in FORMS:
        raise ValueError(
            f"encoder='spectral' has no form for the similarity {kind.__name__}. "
            "It serves the IPS, SIPS, IPDS, C-SIPS and WIPS embeddings."
        )
    networks = [
        NodeNetwork(n_contents, widths, settings.activation, generator)
        for widths in settings.hidden_layer_sizes[: 1 if graph.symmetric else 2]
    ]
    return SpectralModule(FORMS[kind], networks)


@torch.no_grad()
def lay_out(
    module: SpectralModule, values: Vectors, role: int, nodes: Coordinates
) -> Vectors:
    """Vectors whose similarity is Σ f(λ) z z′ + u + u′.

    A signed form has the columns of negative f last. It holds the shift in its first
    and last column, as u + u′ = ((u + 1)(u′ + 1) − (u − 1)(u′ − 1)) / 2.
    """
    found = None
    for chunk in chunks(len(nodes.counts), 2**14):
        vectors, shift = module.encode(
            role, nodes.take(chunk, next(module.parameters()).device)
        )
        weights = module.weights(
            torch.tensor(values, device=shift.device), vectors.shape[1]
        )
        order = (weights < 0).to(torch.int8).argsort(stable=True)
        columns, u = [(vectors * weights.abs().sqrt())[:, order]], shift[:, None]
        if module.form.n_shift_columns == 1:
            columns = [*columns, u]
        elif module.form.n_shift_columns == 2:
            columns = [(u + 1) / sqrt(2), *columns, (u - 1) / sqrt(2)]
        part = torch.cat(columns, 1).cpu().numpy()
        if found is None:
            found = np.empty((len(nodes.counts), part.shape[1]), np.float32)
        found[chunk] = part
    return cast(Vectors, found)


@torch.no_grad()
def similarity_for(
    module: SpectralModule, values: Vectors, given: Similarity, k: int
) -> Similarity:
    """The `given` similarity, with the signs that the filter has learnt."""
    weights = module.filter(torch.tensor(values, device=module.filter.knots.device))
    n_negative = int((weights < 0).sum()) + 1
    if isinstance(given, IPDS):
        given = IPDS(n_negative)
    elif isinstance(given, WIPS):
        given = WIPS(k)
        given.weights[:] = torch.where(torch.arange(k) < k - n_negative, 1, -1)
    return in_double(given)


@dataclass(frozen=True, eq=False)
class FittedSpectral(FittedEmbedding):
    """`n_decomposed` is the number of links that the `basis` was computed from."""

    basis: Basis
    contents: list[Content]
    n_decomposed: int
    unsigned: Similarity

    @cached_property
    def similarity(self) -> Similarity:
        return similarity_for(
            self.module, self.basis.values, self.unsigned, self.settings.n_components
        )

    @cached_property
    def fallbacks(self) -> tuple[Vectors, ...]:
        return tuple(self._unlinked(role, 1, None)[0] for role in (0, 1))

    @property
    def filter(self) -> pd.Series:
        values = self.basis.values[self.basis.values != 0]
        gains = self.module.filter(torch.tensor(values)).detach().numpy()
        return pd.Series(
            gains * values**2, pd.Index(values, name="eigenvalue"), name="weight"
        ).sort_index()

    def directions(self, role: int, ids: NDArray[Any], new: NewNodes) -> Vectors:
        shifts = [slice(None), slice(-1), slice(1, -1)][
            self.module.form.n_shift_columns
        ]
        return self.vectors_of(role, ids, new)[:, shifts]

    @cached_property
    def _links(self) -> Links:
        return Links(self.graph, self.contents)

    def place(self, role: int, ids: NDArray[Any], new: NewNodes) -> Vectors:
        graph, rows = self.graph, self.graph.nodes[role].find(ids)
        features = []
        for content in self.contents:
            own = np.zeros((len(ids), len(content.center)), np.float32)
            if content.side == role or not graph.bipartite:
                own[rows >= 0] = content.rows[rows[rows >= 0]]
                if (late := (rows < 0) & new.described(role, ids)).any():
                    own[late] = content.reduce(
                        new.rows(role, ids[late], self.feature_maps)
                    )
            features.append(own)
        reverse = new.neighbors(graph, 1 - role, ids) if self._links.directed else None
        refusals = np.diff(take_rows(graph.refused[role], rows).indptr)
        side = 0 if graph.symmetric else role
        nodes = self._links.place(
            self.basis,
            side,
            new.neighbors(graph, role, ids),
            reverse,
            refusals,
            features,
        )
        return lay_out(self.module, self.basis.values, role, nodes)

    def recomputed(self, graph: Graph, seed: int) -> "FittedSpectral":
        """The same filter and networks on other links among the same nodes."""
        graph = replace(graph, half_life=self.graph.half_life)
        links = Links(graph, self.contents)
        basis = links.decompose(len(self.basis.values), seed, torch.device("cpu"))
        sides = [
            lay_out(self.module, basis.values, role, links.coordinates(basis, role))
            for role in links.roles
        ]
        return replace(self, graph=graph, basis=basis, vectors=(sides[0], sides[-1]))

    def encode(self, role: int, features: Matrix) -> Vectors:
        return self._unlinked(role, features.shape[0], features)

    def _unlinked(self, role: int, n: int, features: Matrix | None) -> Vectors:
        contents = []
        for content in self.contents:
            rows = np.zeros((n, len(content.center)), np.float32)
            if features is not None and (
                content.side == role or not self.graph.bipartite
            ):
                rows = content.reduce(features)
            contents.append(
                torch.from_numpy(rows)[:, None].expand(-1, 1 + N_ROUNDS, -1)
            )
        nodes = Coordinates(
            torch.zeros(n, len(self.basis.values)),
            torch.zeros(n, N_COUNTS),
            tuple(contents),
        )
        return lay_out(self.module, self.basis.values, role, nodes)

    def dump(self) -> dict[str, Any]:
        own = {
            "values": self.basis.values,
            "vectors": list(self.basis.vectors[: len(self.module.networks)]),
            "tau": self.basis.tau,
            "contents": [dict(vars(content)) for content in self.contents],
            "n_decomposed": self.n_decomposed,
        }
        return {**super().dump(), "spectral": own}

    @classmethod
    def _restore(
        cls,
        state: dict[str, Any],
        hooks: Hooks,
        settings: Settings,
        graph: Graph,
        maps: FeatureMaps,
    ) -> tuple[Any, ...]:
        own = state["spectral"]
        contents = [Content(**content) for content in own["contents"]]
        return (
            build_spectral(hooks, settings, graph, len(contents), torch.Generator()),
            Basis(own["values"], (own["vectors"][0], own["vectors"][-1]), own["tau"]),
            contents,
            own["n_decomposed"],
            hooks.make_similarity(settings.loss),
        )
