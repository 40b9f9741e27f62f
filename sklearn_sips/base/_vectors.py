"""h from node vectors."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.preprocessing import normalize
from torch import Tensor

from .._memory import chunks
from ..graph import Rows
from ..nn import Similarity

Vectors = NDArray[np.float32]


def as_double(vectors: NDArray[Any]) -> Tensor:
    """In double precision a pair's score does not depend on its batch."""
    return torch.from_numpy(vectors.astype(np.float64))


@torch.no_grad()
def over_pairs(
    function: Callable[[Tensor, Tensor], Tensor],
    vectors: tuple[Vectors, Vectors],
    source: Rows,
    target: Rows,
) -> NDArray[np.float64]:
    """Apply `function` to the vectors of each pair of rows, in chunks."""
    parts = [
        function(
            as_double(vectors[0][source[chunk]]), as_double(vectors[1][target[chunk]])
        ).numpy()
        for chunk in chunks(len(source))
    ]
    return np.concatenate(parts)


def in_double(similarity: Similarity) -> Similarity:
    """A copy that scores in double precision, on the CPU."""
    return deepcopy(similarity).cpu().double().eval().requires_grad_(False)


def unit_rows(matrix: Any) -> Any:
    return normalize(matrix) if matrix.shape[0] else matrix
