"""T_r, which acts on a node's vector before the similarity. For NumPy and torch."""

from types import ModuleType

from ..base._layers import Either


def transformed(xp: ModuleType, y: Either, parameters: Either) -> Either:
    """T(y) = B y + t, where B has 2 × 2 blocks on its diagonal.

    Entry i shares a block with entry K − 1 − i, and any middle one stands alone.
    `parameters` are, side by side: B's diagonal, its other entries, and t.
    """
    parts = parameters.reshape(*parameters.shape[:-1], 3, y.shape[-1])
    diagonal, other, t = parts.swapaxes(0, -2)
    return diagonal * y + other * xp.flip(y, (-1,)) + t
