"""The graph network's last layers: from a wide spectral vector to K numbers."""

from dataclasses import dataclass
from math import sqrt

import numpy as np
from scipy import sparse

from ...features import Matrix
from ...serving import InnerProduct, unit_rows
from ...utils._memory import chunks
from ...utils._typing import Rows, Vectors
from ..base._forms import Form
from ..base._layers import Weights, mlp

#: The form of the wide vectors, whatever the model's own.
WIDE = Form(signed=True, n_shift_columns=2)


def split_wide(wide: Vectors) -> tuple[Vectors, Vectors]:
    """The columns z of wide vectors, and their shifts."""
    return wide[:, WIDE.unshifted], (wide[:, 0] + wide[:, -1]) / np.float32(sqrt(2))


@dataclass(frozen=True)
class StudentMap:
    """[y, u] = [z · start, u] + MLP(z · scale) + offset, by the learnt `weights`."""

    weights: Weights
    form: Form
    activation: str

    def name(self, role: int) -> str:
        return f"encoders.{role * ('encoders.1.start' in self.weights)}"

    def outputs(self, role: int, wide: Vectors) -> Vectors:
        """[y, u] without the offsets."""
        name, parts = self.name(role), []
        for chunk in chunks(len(wide)):
            z, u = split_wide(wide[chunk])
            x = z * self.weights[f"{name}.scale"]
            found = mlp(np, self.weights, f"{name}.layers", self.activation, x)
            parts.append(
                found + np.column_stack([z @ self.weights[f"{name}.start"], u])
            )
        return np.concatenate(parts)

    def offsets(
        self, role: int, rows: Rows, links: sparse.csr_array | None = None
    ) -> Vectors:
        """Those of the graph's `rows`; -1 is a new node.

        A node that was not trained has none. Its neighbours have moved by theirs, so
        its y follows them, by the mean over its row of `links`.
        """
        own, others = (
            self.weights[f"{self.name(r)}.offsets"] for r in (role, 1 - role)
        )
        found = own[rows] * (rows >= 0)[:, None]
        if links is not None and (untrained := ~found.any(axis=1)).any():
            links = links[untrained].astype(others.dtype)
            mean = links @ others / links.sum(axis=1).clip(min=1e-12)[:, None]
            found[untrained, :-1] = mean[:, :-1] * self.weights["signs"]
        return found

    def from_features(self, role: int, rows: Matrix) -> Vectors:
        """[y, u] of nodes that have no link, but these features."""
        # In double precision a row's result does not depend on its batch.
        name = self.name(role)
        weights = self.weights[f"{name}.unlinked"].astype(np.float64)
        found = rows @ weights[:-1] + weights[-1]
        # The regression shrinks y, and so would leave the shifts to decide.
        if length := self.weights[f"{name}.length"]:
            found[:, :-1] = unit_rows(found[:, :-1]) * length
        return found.astype(np.float32)

    def vectors(self, outputs: Vectors) -> Vectors:
        """The outputs in the columns that the model's similarity takes."""
        y, u = outputs[:, :-1], outputs[:, -1]
        if not self.form.n_shift_columns:
            return np.column_stack(
                [y, (self.form.constant + u) / sqrt(self.form.constant)]
            )
        found = np.empty((len(y), y.shape[1] + self.form.n_shift_columns), np.float32)
        self.form.fill(found, y, u)
        return found

    @property
    def similarity(self) -> InnerProduct:
        signs = self.weights["signs"]
        k = len(signs) + max(1, self.form.n_shift_columns)
        return self.form.similarity(k, (signs < 0).sum())
