"""Turning one fit's vectors onto another's, as far as no score changes."""

import numpy as np
from scipy.linalg import orthogonal_procrustes

from ...utils._typing import Vectors
from ._model import Embedding

# So many vectors show whether a similarity is blind to a rotation.
_N_TRIED = 32


def shared_vectors(
    model: Embedding, onto: Embedding, role: int
) -> tuple[Vectors, Vectors]:
    """Both models' vectors of the nodes that are linked in both."""
    rows = onto.graph.nodes[role].find(model.graph.nodes[role].ids)
    at = model.graph.linked[role] & (rows >= 0) & onto.graph.linked[role][rows]
    return model.vectors[role][at], onto.vectors[role][rows[at]]


def rotation(model: Embedding, onto: Embedding) -> np.ndarray:
    """The matrix that takes the model's vectors nearest to the other's.

    It is an orthogonal Procrustes fit among the columns that count positively, and one
    among those that count negatively. Shifts stay as they are.
    """
    roles = range(2 - model.graph.symmetric)
    sides = zip(*(shared_vectors(model, onto, role) for role in roles), strict=True)
    own, other = (np.vstack(side).astype(np.float64) for side in sides)
    found, weights = np.eye(own.shape[1]), model.column_weights
    scale, other_scale = (np.sqrt(abs(m.column_weights)) for m in (model, onto))
    for at in (weights > 0, weights < 0):
        if at.any() and len(own):
            turn = orthogonal_procrustes(
                own[:, at] * scale[at], other[:, at] * other_scale[at]
            )[0]
            found[np.ix_(at, at)] = scale[at, None] * turn / scale[at]
    if model.inner_product is None:
        some = own[:_N_TRIED]
        with np.errstate(all="ignore"):
            before, after = (model.similarity(v, v[::-1]) for v in (some, some @ found))
        if not np.allclose(before, after, rtol=1e-4, atol=1e-4):
            return np.eye(len(found))
    return found
