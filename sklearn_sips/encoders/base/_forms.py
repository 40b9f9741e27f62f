"""How the five inner products hold a product and a shift in K columns."""

from dataclasses import dataclass
from math import sqrt

import numpy as np

from ...serving import InnerProduct
from ...utils._typing import Vectors
from ._settings import Hooks


@dataclass(frozen=True)
class Form:
    """How a similarity holds Σ f(λ) z z′ + u + u′: whether f may be negative, and in
    how many columns it has the shift u."""

    signed: bool
    n_shift_columns: int
    #: The length of a block of coordinates, before the network changes it.
    scale: float = 2.5
    #: A student without a shift has (c + u) / √c as its last column. The product of two
    #: of those is c + u + u′ + u u′ / c, in which the last term is small.
    constant: float = 16.0

    @property
    def unshifted(self) -> slice:
        """The columns of a vector that do not hold its shift."""
        return (slice(None), slice(-1), slice(1, -1))[self.n_shift_columns]

    def fill(self, out: Vectors, y: Vectors, u: Vectors) -> None:
        """Write y and the shift u into `out`.

        Two columns hold u as u + u′ = ((u + 1)(u′ + 1) − (u − 1)(u′ − 1)) / 2.
        """
        out[:, self.unshifted] = y
        if self.n_shift_columns == 1:
            out[:, -1] = u
        elif self.n_shift_columns == 2:
            out[:, 0], out[:, -1] = (u + 1) / sqrt(2), (u - 1) / sqrt(2)

    def similarity(self, k: int, n_negative: int) -> InnerProduct:
        """That of `k` such columns, if the last `n_negative` of y count negatively."""
        if not self.signed:
            shifted = bool(self.n_shift_columns)
            return InnerProduct(np.ones(k - shifted), shifted)
        return InnerProduct(np.where(np.arange(k) < k - n_negative - 1, 1.0, -1.0))


def form_of(hooks: Hooks) -> Form | None:
    """None for a similarity that is no plain inner product."""
    from ...nn import CSIPS, IPDS, IPS, SIPS, WIPS
    from ...training import build_similarity

    plain, signed = Form(False, 0), Form(True, 2)
    forms = {IPS: plain, CSIPS: plain, SIPS: Form(False, 1), IPDS: signed, WIPS: signed}
    return forms.get(type(build_similarity(hooks.make_similarity, "softmax")))


def require_form(hooks: Hooks, encoder: str) -> Form:
    if (form := form_of(hooks)) is None:
        kind = type(hooks.make_similarity("softmax")).__name__
        raise ValueError(
            f"encoder={encoder!r} has no form for the similarity {kind}. "
            "It serves the IPS, SIPS, IPDS, C-SIPS and WIPS embeddings."
        )
    return form
