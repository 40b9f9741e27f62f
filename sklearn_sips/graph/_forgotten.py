"""Links that were erased, and must not be suggested until someone adds them again."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..persistence import record
from ._pairs import Rows, pair_keys, split_keys

# An odd multiplier permutes the 64-bit integers, and its inverse undoes that.
_SCRAMBLE = 0x9E3779B97F4A7C15
_UNSCRAMBLE = pow(_SCRAMBLE, -1, 2**64)


@record("ForgottenLinks")
@dataclass(frozen=True, eq=False)
class ForgottenLinks:
    """Each link's two rows as one scrambled number, and its `relation`, or 0.

    A file so lists no pair, but the numbers are no secret: the model must read them.
    """

    codes: NDArray[np.uint64]
    relation: Rows

    @classmethod
    def of(cls, source: Rows, target: Rows, relation: Rows) -> "ForgottenLinks | None":
        keys = pair_keys(source, target, symmetric=False).view(np.uint64)
        codes = keys * np.uint64(_SCRAMBLE)
        order = codes.argsort()
        return cls(codes[order], relation[order]) if len(codes) else None

    @property
    def links(self) -> NDArray[Any]:
        """A row each for the sources, the targets and the relations."""
        keys = (self.codes * np.uint64(_UNSCRAMBLE)).view(np.int64)
        return np.array([*split_keys(keys), self.relation])

    def has(self, pairs: NDArray[Any]) -> NDArray[np.bool_]:
        """Whether each of these pairs is here, in any relation."""
        own = pair_keys(*self.links[:2], symmetric=False)
        return np.isin(pair_keys(*pairs[:2], symmetric=False), own)

    def where(self, kept: NDArray[np.bool_]) -> "ForgottenLinks | None":
        return ForgottenLinks.of(*self.links[:, kept])
