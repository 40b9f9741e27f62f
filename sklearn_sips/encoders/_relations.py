"""T_r, which acts on a node's vector before the similarity. For NumPy and torch alike."""

from typing import Any


def transformed(xp: Any, y: Any, parameters: Any) -> Any:
    """T(y) = B y + t, where B has 2 × 2 blocks on its diagonal.

    Entry i shares a block with entry i + K // 2, and any last one stands alone.
    `parameters` are, side by side: B's diagonal, its other entries, and t.
    """
    k, half = y.shape[-1], y.shape[-1] // 2
    swapped = xp.concatenate(
        [y[..., half : 2 * half], y[..., :half], y[..., 2 * half :]], -1
    )
    diagonal, other, t = (parameters[..., i * k : (i + 1) * k] for i in range(3))
    return diagonal * y + other * swapped + t
