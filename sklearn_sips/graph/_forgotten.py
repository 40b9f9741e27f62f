"""Links that were erased, and must not be suggested until someone adds them again."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..utils._typing import Rows
from ._pairs import pair_keys, split_keys
from ._table import LinkTable

# An odd multiplier permutes the 64-bit integers, and its inverse undoes that.
_SCRAMBLE = 0x9E3779B97F4A7C15


@dataclass(frozen=True, eq=False)
class ForgottenLinks:
    """Each link's two rows as one scrambled number, and its `relation`, or 0.

    A file so lists no pair, but the numbers are no secret: the model must read them.
    """

    codes: NDArray[np.uint64]
    relation: Rows

    @classmethod
    def of(cls, links: LinkTable) -> "ForgottenLinks | None":
        keys = pair_keys(*links.ends, symmetric=False).view(np.uint64)
        columns = keys * np.uint64(_SCRAMBLE), links.relations.astype(np.uint64)
        codes, relation = np.unique(columns, axis=1)
        return cls(codes, relation.astype(np.int32)) if len(codes) else None

    @property
    def links(self) -> LinkTable:
        keys = (self.codes * np.uint64(pow(_SCRAMBLE, -1, 2**64))).view(np.int64)
        return LinkTable.of(*split_keys(keys), self.relation)
