"""Where the student starts: the K columns that keep most of a wide spectral model."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ...graph import Graph
from ...serving import NO_NEW_DATA, VectorModel
from ...utils._typing import Floats, Rows, Vectors
from ..base._model import Embedding
from ._map import split_wide

# That of the regression of earlier vectors, relative to a column's sum of squares.
_RIDGE = 1e-3


class Factors(NamedTuple):
    """Each role's vectors without their shifts, and the weights of their columns."""

    sides: list[Vectors]
    weights: Floats

    @classmethod
    def of(cls, model: Embedding, graph: Graph) -> "Factors":
        """An earlier model's, for the nodes of `graph`."""
        at = (weights := model.column_weights) != 0
        sides = [
            model.vectors_of(r, nodes.ids, NO_NEW_DATA)[:, at]
            for r, nodes in enumerate(graph.nodes)
        ]
        return cls(sides, weights[at])


@dataclass(frozen=True)
class WideVectors:
    """h(i, j) = Σ signs · z[i] · z[j] + u[i] + u[j], with a z and a u for each role."""

    z: list[Tensor]
    u: list[Tensor]
    signs: Tensor

    @classmethod
    def of(cls, wide: VectorModel, device: torch.device) -> "WideVectors":
        def tensor(array: np.ndarray) -> Tensor:
            return torch.tensor(array, dtype=torch.float32, device=device)

        assert wide.inner_product is not None
        z, u = zip(
            *map(split_wide, wide.vectors[: 2 - wide.graph.symmetric]), strict=True
        )
        signs = wide.inner_product.weights[1:-1]
        return cls(list(map(tensor, z)), list(map(tensor, u)), tensor(signs))

    def best_rank(
        self, k: int, pools: list[Rows], earlier: Factors | None, *, signed: bool
    ) -> tuple[list[Tensor], Tensor]:
        """The maps from each role's z to the `k` columns that keep most of the product
        (Eckart and Young, 1936), and those columns' signs: the positive ones first.

        Where the choice is close, an `earlier` model's should stand, so its product is
        averaged in.
        """
        roots, form = [], self.signs.cpu().double().diag()
        if earlier is not None:
            form = (form + self._form_of(earlier, pools)) / 2
        for z, pool in zip(self.z, pools, strict=True):
            values, vectors = torch.linalg.eigh((z[pool].T @ z[pool]).cpu().double())
            roots.append(vectors * values.clamp(min=0).sqrt())
        core = roots[0].T @ form @ roots[-1]
        if len(roots) == 1:
            values, vectors = torch.linalg.eigh(core)
            values = values if signed else values.clamp(min=0)
            best = values.abs().argsort(descending=True)[:k]
            best = best[(values[best] < 0).to(torch.int8).argsort(stable=True)]
            values, maps = values[best], [form @ roots[0] @ vectors[:, best]]
        else:
            left, values, right = torch.linalg.svd(core)
            values = values[:k]
            maps = [form @ roots[1] @ right[:k].T, form.T @ roots[0] @ left[:, :k]]
        size = values.abs()
        scale = torch.where(size > 1e-6 * size.max(), size**-0.5, 0)
        return [(m * scale).float() for m in maps], 1 - 2 * (values < 0).float()

    def _form_of(self, earlier: Factors, pools: list[Rows]) -> Tensor:
        """The bilinear form in z that is nearest to the product of these factors."""
        maps = []
        for z, pool, y in zip(self.z, pools, earlier.sides, strict=False):
            x = z[pool].cpu().double()
            gram = x.T @ x
            gram += (_RIDGE * gram.diagonal().mean() + 1e-9) * torch.eye(len(gram))
            maps.append(torch.linalg.solve(gram, x.T @ torch.tensor(y[pool]).double()))
        return (maps[0] * torch.tensor(earlier.weights)) @ maps[-1].T
