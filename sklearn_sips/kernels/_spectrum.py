"""What a similarity matrix's eigenvalues say about the models that can fit it."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy import linalg, sparse
from scipy.sparse.linalg import LinearOperator, aslinearoperator, eigsh
from sklearn.utils import check_array

from ..persistence import public
from ..utils._typing import Floats
from ..utils._validation import check_count, check_number

# Up to this size all eigenvalues take about a second.
_MAX_DENSE = 2000
# This many Lanczos steps find the least eigenvalue to about 1e-5 of the largest,
# however closely the others crowd it.
_MAX_STEPS = 2048
# Below this share of the largest, an eigenvalue or an asymmetry is rounding error.
_ROUNDING = 1e-6


@public("sklearn_sips.kernels")
@dataclass(frozen=True)
class Spectrum:
    """The result of :func:`similarity_spectrum`.

    Attributes
    ----------
    eigenvalues : ndarray of shape (max_components,)
        The eigenvalues of largest magnitude, largest first, with their signs.
    decay_rate : float
        The r of the least-squares fit abs(λ_k) ∝ k^−r. It is infinite if there are
        fewer than two eigenvalues above rounding error.
    errors : DataFrame of shape (max_components, 3)
        The least root-mean-square error, over all entries, that the models in the
        columns "IPS", "SIPS" and "IPDS" can reach at each K. The index is
        ``n_components``.
    """

    eigenvalues: Floats
    decay_rate: float
    errors: pd.DataFrame


def definiteness(
    S: Any, *, tol: float = 1e-7
) -> Literal["positive", "conditionally positive", "indefinite"]:
    """Which class of kernel a similarity matrix belongs to.

    Parameters
    ----------
    S : array-like or sparse matrix of shape (n, n)
        Symmetric similarities, the diagonal included.
    tol : float, default=1e-7
        Negative eigenvalues count as zero up to this share of the largest absolute
        row sum. A sparse matrix of more than 2,000 rows is searched iteratively,
        which may overlook them up to about 1e-5.

    Returns
    -------
    str
        "positive" if cᵀSc ≥ 0 for all c, so that IPS can fit it; "conditionally
        positive" if that holds for all c that sum to zero, as SIPS needs; and
        otherwise "indefinite", which takes IPDS or WIPS.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_sips.kernels import definiteness
    >>> x = np.arange(5.0)
    >>> definiteness(np.outer(x, x))
    'positive'
    >>> definiteness(-np.subtract.outer(x, x) ** 2)
    'conditionally positive'
    """
    check_number("tol", tol, "(0, 1)")
    S = _check_similarities(S)
    margin = tol * (abs(S).sum(axis=1).max() or 1.0)
    if _stays_above(S, -margin):
        return "positive"
    if _stays_above(_centered(S), -margin):
        return "conditionally positive"
    return "indefinite"


def similarity_spectrum(S: Any, max_components: int = 20) -> Spectrum:
    """The eigenvalues of a similarity matrix, and the least errors that they allow.

    The errors are those of the truncated eigenexpansion, which no encoder can beat.
    IPS keeps the K largest positive eigenvalues. SIPS removes the row and column means
    with u, and keeps K − 1 positive ones of what is left. IPDS keeps the K largest of
    either sign, so its figure is for the best split between y and r.

    Parameters
    ----------
    S : array-like or sparse matrix of shape (n, n)
        Symmetric similarities. A large sparse matrix is never made dense.
    max_components : int, default=20
        The largest K; at most n are used.

    Returns
    -------
    Spectrum
        With ``eigenvalues``, ``decay_rate`` and ``errors``.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_sips.kernels import similarity_spectrum
    >>> x = np.linspace(-1, 1, 50)
    >>> similarity_spectrum(-np.subtract.outer(x, x) ** 2, 3).errors.round(2)
                   IPS  SIPS  IPDS
    n_components
    1             0.82  0.69  0.70
    2             0.81  0.00  0.12
    3             0.81  0.00  0.00
    """
    check_count("max_components", max_components)
    S = _check_similarities(S)
    n = S.shape[0]
    k = min(max_components, n)
    if n > _MAX_DENSE and 2 * k >= n:
        raise ValueError(f"max_components must be under half of {n}; got {k}.")

    total, sums = float((S * S).sum()), S.sum(axis=1)
    centered_total = total - 2 * (sums @ sums) / n + (sums.sum() / n) ** 2
    largest = _eigenvalues(S, k, "LM", total)
    positive = _eigenvalues(S, k, "LA", total).clip(min=0)
    centered = _eigenvalues(_centered(S), k, "LA", total).clip(min=0)
    squared_errors = {
        "IPS": total - np.cumsum(positive**2),
        "SIPS": centered_total - np.cumsum(np.r_[0, centered[:-1]] ** 2),
        "IPDS": total - np.cumsum(largest**2),
    }
    index = pd.RangeIndex(1, k + 1, name="n_components")
    errors = pd.DataFrame(squared_errors, index).clip(lower=0) ** 0.5 / n
    return Spectrum(largest, _decay_rate(np.abs(largest)), errors)


def _check_similarities(S: Any) -> Any:
    S = check_array(S, accept_sparse="csr", dtype=np.float64, input_name="S")
    if S.shape[0] != S.shape[1]:
        raise ValueError(f"S must be square; got shape {S.shape}.")
    if sparse.issparse(S):
        S = sparse.csr_array(S) if S.shape[0] > _MAX_DENSE else S.toarray()
    if abs(S - S.T).max() > _ROUNDING * abs(S).max():
        raise ValueError("S must be symmetric. Its symmetric part is (S + S.T) / 2.")
    return S


def _centered(S: Any) -> Any:
    """S less its row and column means; an operator if S is sparse."""
    if not sparse.issparse(S):
        S = S - S.mean(axis=0)
        return np.subtract(S, S.mean(axis=1, keepdims=True), out=S)
    center = LinearOperator(S.shape, lambda x: x - x.mean(), dtype=np.float64)
    return center @ aslinearoperator(S) @ center


def _stays_above(S: Any, floor: float) -> bool:
    if isinstance(S, np.ndarray):
        shifted = np.array(S, order="F")
        shifted[np.diag_indices(len(S))] -= floor
        return not linalg.lapack.dpotrf(shifted, overwrite_a=True)[1]
    # ARPACK would wait for an eigenvector, which may never converge. The Lanczos
    # values bound the least eigenvalue from above at every step, and that is enough.
    vector, previous = _start(S), np.zeros(S.shape[0])
    diagonal, beside = [], [0.0]
    for step in range(1, _MAX_STEPS + 1):
        product = S @ vector - beside[-1] * previous
        diagonal.append(product @ vector)
        product -= diagonal[-1] * vector
        length = float(np.linalg.norm(product))
        exhausted = length < 1e-6 * -floor
        if exhausted or step % 32 == 0:
            least = linalg.eigvalsh_tridiagonal(diagonal, beside[1:], "i", (0, 0))[0]
            if exhausted or least < floor:
                return bool(least >= floor)
        beside.append(length)
        previous, vector = vector, product / length
    return True


def _start(S: Any) -> Floats:
    vector = np.random.default_rng(0).normal(size=S.shape[0])
    return vector / np.linalg.norm(vector)


def _eigenvalues(S: Any, k: int, which: str, total: float) -> Floats:
    """The k largest, in order: by magnitude ("LM") or with their signs ("LA")."""
    if S.shape[0] <= _MAX_DENSE:
        values = linalg.eigvalsh(S)
    elif not (S @ _start(S)).any():
        values = np.zeros(k)
    else:
        # ARPACK's tolerance is relative, so it cannot converge on zeros unshifted.
        shift = total**0.5 if which == "LA" else 0.0
        shifted = LinearOperator(S.shape, lambda x: S @ x + shift * x, dtype=np.float64)
        values = eigsh(
            shifted,
            k,
            which=which,
            v0=_start(S),
            ncv=min(S.shape[0], max(2 * k + 1, 40)),
            tol=_ROUNDING,
            return_eigenvectors=False,
        )
        values -= shift
    return values[np.argsort(-np.abs(values) if which == "LM" else -values)[:k]]


def _decay_rate(sizes: Floats) -> float:
    sizes = sizes[sizes > _ROUNDING * sizes[0]]
    if len(sizes) < 2:
        return np.inf
    return -float(np.polyfit(np.log1p(np.arange(len(sizes))), np.log(sizes), 1)[0])
