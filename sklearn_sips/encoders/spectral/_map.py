"""From coordinates to vectors: the spectral encoder's filter and its small network.

The formulas take NumPy or torch as `xp`, so training and serving share them.
"""

from dataclasses import dataclass
from types import ModuleType

import numpy as np

from ...serving import InnerProduct
from ...utils._memory import chunks
from ...utils._typing import Vectors
from ..base._forms import Form
from ..base._layers import Either, Weights, mlp
from ._coordinates import Coordinates

#: The filter's knots for each sign of λ, spread evenly over the sizes in use.
N_KNOTS = 5


@dataclass(frozen=True)
class SpectralMap:
    """The learnt `weights`, as a function of coordinates."""

    weights: Weights
    form: Form
    activation: str
    xp: ModuleType = np

    def filter(self, values: Either) -> Either:
        """The weight f(λ) of each eigenvector, piecewise linear in λ."""
        size = abs(values)
        low = size[size > 0].min() if size.any() else 0.0
        place = (size - low) / (size.max() - low + 1e-3) * (N_KNOTS - 1)
        nearness = self.xp.stack([1 - abs(place - i) for i in range(N_KNOTS)], 1)
        knots = self.weights["filter.knots"][(values > 0) * 1]
        found = (nearness.clip(min=0) * knots).sum(1)
        return found if self.form.signed else abs(found)

    def encode(self, role: int, nodes: Coordinates) -> tuple[Either, Either]:
        """The vectors before the filter, and the shifts.

        The network gives the shift and each block's length, from a node's counts.
        """
        xp, name = self.xp, f"networks.{role * ('networks.1.rounds' in self.weights)}"
        blocks = [nodes.spectral]
        for logits, rounds in zip(
            self.weights[f"{name}.rounds"], nodes.features, strict=True
        ):
            shares = xp.exp(logits - logits.max())
            blocks.append(xp.einsum("r,nrk->nk", shares / shares.sum(), rounds))
        lengths = [xp.linalg.norm(block, axis=1, keepdims=True) for block in blocks]
        is_linked = xp.sign(nodes.counts[:, :2].sum(1))[:, None]
        inputs = (
            nodes.counts - 1.5,
            is_linked * xp.log(lengths[0] + 1e-4) + 2,
            2 - 2 * is_linked,
        )
        output = mlp(
            xp,
            self.weights,
            f"{name}.layers",
            self.activation,
            xp.concatenate(inputs, 1) / 2,
        )
        scales = self.form.scale * xp.exp(output[:, 1:].clip(max=5))
        scaled = [
            b * (scales[:, i : i + 1] / (lengths[i] + 1e-9))
            for i, b in enumerate(blocks)
        ]
        shift = 3 * output[:, 0] + nodes.counts[:, 0] / 2
        return xp.concatenate(scaled, 1), shift * bool(self.form.n_shift_columns)

    def vectors(self, values: Vectors, role: int, nodes: Coordinates) -> Vectors:
        """Vectors whose similarity is Σ f(λ) z z′ + u + u′.

        The columns of negative f come last.
        """
        n_features = sum(rounds.shape[2] for rounds in nodes.features)
        weights = np.pad(self.filter(values), (0, n_features), constant_values=1)
        order = np.argsort(weights < 0, kind="stable")
        n_shifts = self.form.n_shift_columns
        found = np.empty((len(nodes.counts), len(weights) + n_shifts), np.float32)
        # Coordinates may be on a cluster, so they are fetched in larger parts.
        for rows in chunks(len(found), 2**18):
            part, out = nodes.take(rows), found[rows]
            for chunk in chunks(len(out), 2**12):
                vectors, u = self.encode(role, part.take(chunk))
                vectors *= np.sqrt(abs(weights))
                self.form.fill(out[chunk], vectors.take(order, axis=1), u)
        return found

    def similarity(self, values: Vectors, k: int) -> InnerProduct:
        """That of the `k` columns of :meth:`vectors`."""
        return self.form.similarity(k, (self.filter(values) < 0).sum())
