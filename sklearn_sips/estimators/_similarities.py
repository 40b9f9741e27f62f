"""The models. Each is one similarity, and differs from the others in nothing else."""

from dataclasses import KW_ONLY, dataclass
from numbers import Integral, Real
from types import ModuleType
from typing import TYPE_CHECKING, cast

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from ..persistence import public
from ..serving import InnerProduct
from ..utils._validation import check_choice
from ._embedding import BaseEmbedding
from ._embedding_doc import embedding_doc

if TYPE_CHECKING:
    from ..nn import Similarity

# A negative distance is never above 0. The logistic loss needs that only in training,
# since the calibration has an intercept; under the Poisson loss e^h is the count.
_OFFSETS: dict[str, str] = {
    "softmax": "never",
    "logistic": "training",
    "poisson": "always",
}


def _nn() -> ModuleType:
    """It imports torch, which a stored model serves without."""
    from .. import nn

    return nn


@public("sklearn_sips")
@embedding_doc
class IPSEmbedding(BaseEmbedding):
    """Embedding with the inner product similarity, h = ⟨y_i, y_j⟩.

    It can express positive definite kernels. ``transform`` gives the K products,
    which sum to h.

    {guide}

    Parameters
    ----------
    n_components : "auto" or int, default="auto"
        K, the length of y.
        {auto_components}
    {sections}

    {see_also}

    Examples
    --------
    >>> from sklearn_sips import IPSEmbedding
    >>> edges = [("a", "b"), ("b", "c"), ("a", "c"), ("x", "y"), ("y", "z")]
    >>> IPSEmbedding(4, random_state=0).fit(edges).predict([("a", "b"), ("a", "z")])
    array([1, 0])
    """

    def make_similarity(self, loss: str) -> "Similarity":
        return _nn().IPS()


@public("sklearn_sips")
@embedding_doc
class SIPSEmbedding(BaseEmbedding):
    """Embedding with the shifted inner product similarity, h = ⟨y_i, y_j⟩ + u_i + u_j.

    It can express conditionally positive definite kernels, such as negative Euclidean
    and hyperbolic distances (Okuno, Kim and Shimodaira, 2019). ``transform`` gives the
    K − 1 products and u_i + u_j, which sum to h. `alpha` penalises u a tenth as much
    as y.

    {guide}

    Parameters
    ----------
    n_components : "auto" or int, default="auto"
        K: the K − 1 values of y, then u.
        {auto_components}
    {sections}

    {see_also}

    Examples
    --------
    >>> from sklearn_sips import SIPSEmbedding
    >>> edges = [("a", "b"), ("b", "c"), ("a", "c"), ("x", "y"), ("y", "z")]
    >>> model = SIPSEmbedding(4, random_state=0).fit(edges)
    >>> model.predict([("a", "b"), ("a", "z")])
    array([1, 0])
    >>> model.embed(["a", "x"]).shape
    (2, 4)
    """

    def make_similarity(self, loss: str) -> "Similarity":
        return _nn().SIPS()


@public("sklearn_sips")
@embedding_doc
@dataclass(eq=False, repr=False)
class IPDSEmbedding(BaseEmbedding):
    """Embedding with the inner product difference similarity, ⟨y_i, y_j⟩ − ⟨r_i, r_j⟩.

    It can express indefinite kernels. ``transform`` gives the K signed products, which
    sum to h.

    {guide}

    Parameters
    ----------
    n_components : "auto" or int, default="auto"
        K, the length of y and r together; at least 2.
        {auto_components}
    negative_components : int or float, default=0.25
        The length of r, or its share of K, strictly between 0 and 1.
    {sections}

    {see_also}

    Examples
    --------
    >>> from sklearn_sips import IPDSEmbedding
    >>> edges = [("a", "b"), ("b", "c"), ("a", "c"), ("x", "y"), ("y", "z")]
    >>> model = IPDSEmbedding(4, negative_components=1, random_state=0).fit(edges)
    >>> model.predict([("a", "b"), ("a", "z")])
    array([1, 0])
    """

    _: KW_ONLY
    negative_components: int | float = 0.25

    def make_similarity(self, loss: str) -> "Similarity":
        k, size = self._n_components(), self.negative_components
        if k < 2:
            raise ValueError(f"n_components must be at least 2, for y and r; got {k}.")
        if isinstance(size, Integral) and not isinstance(size, bool) and 0 < size < k:
            return _nn().IPDS(int(size))
        if isinstance(size, Real) and 0 < size < 1:
            return _nn().IPDS(min(max(round(size * k), 1), k - 1))
        raise ValueError(
            f"negative_components must be an integer from 1 to n_components - 1 = "
            f"{k - 1}, or a share strictly between 0 and 1; got {size!r}."
        )


@public("sklearn_sips")
@embedding_doc
class CSIPSEmbedding(BaseEmbedding):
    """Embedding with the constantly-shifted inner product, h = ⟨y_i, y_j⟩ − γ.

    One learnt γ takes the place of SIPS's u; as it grows, the model can express the
    same kernels. ``transform`` gives the K products, which sum to h + γ. The
    softmax loss cannot see γ.

    {guide}

    Parameters
    ----------
    n_components : "auto" or int, default="auto"
        K, the length of y.
        {auto_components}
    {sections}
    gamma_ : float
        The shift γ.

    {see_also}

    Examples
    --------
    >>> from sklearn_sips import CSIPSEmbedding
    >>> edges = [("a", "b"), ("b", "c"), ("a", "c"), ("x", "y"), ("y", "z")]
    >>> CSIPSEmbedding(4, random_state=0).fit(edges).predict([("a", "b"), ("a", "z")])
    array([1, 0])
    """

    _loss_of_a_table = "logistic"  # The softmax loss cannot see a constant.

    def make_similarity(self, loss: str) -> "Similarity":
        return _nn().CSIPS()

    @property
    def gamma_(self) -> float:
        check_is_fitted(self)
        return 0.0 - cast(InnerProduct, self._model.similarity).constant


@public("sklearn_sips")
@embedding_doc
class WIPSEmbedding(BaseEmbedding):
    """Embedding with the weighted inner product similarity, h = Σ_k λ_k y_ik y_jk.

    The weights λ are learnt and may be negative, so it can express what IPDS can with
    no split to choose (Kim, Okuno, Fukui and Shimodaira, 2019). ``transform`` gives the
    K weighted products, which sum to h. `alpha` penalises Σ_k abs(λ_k) y_k².

    {guide}

    Parameters
    ----------
    n_components : "auto" or int, default="auto"
        K, the length of y.
        {auto_components}
    {sections}
    weights_ : ndarray of shape (n_components,)
        The weights λ.

    {see_also}

    Examples
    --------
    >>> from sklearn_sips import WIPSEmbedding
    >>> edges = [("a", "b"), ("b", "c"), ("a", "c"), ("x", "y"), ("y", "z")]
    >>> WIPSEmbedding(4, random_state=0).fit(edges).weights_.shape
    (4,)
    """

    def make_similarity(self, loss: str) -> "Similarity":
        return _nn().WIPS(self._n_components())

    @property
    def weights_(self) -> NDArray[np.float32]:
        check_is_fitted(self)
        return cast(InnerProduct, self._model.similarity).weights.astype(np.float32)


@public("sklearn_sips")
@embedding_doc
class NSDEmbedding(BaseEmbedding):
    """Embedding with the negative squared distance, h = −‖y_i − y_j‖².

    ``transform`` gives the K negative squared differences, which sum to h.
    The Poisson loss adds a learnt constant to h.

    {guide}

    Parameters
    ----------
    n_components : "auto" or int, default="auto"
        K, the length of y.
        {auto_components}
    {sections}

    {see_also}

    Examples
    --------
    >>> from sklearn_sips import NSDEmbedding
    >>> edges = [("a", "b"), ("b", "c"), ("a", "c"), ("x", "y"), ("y", "z")]
    >>> NSDEmbedding(2, random_state=0).fit(edges).predict([("a", "b"), ("a", "z")])
    array([1, 0])
    """

    def make_similarity(self, loss: str) -> "Similarity":
        return _nn().NSD(_OFFSETS[loss])


@public("sklearn_sips")
@embedding_doc
class PoincareEmbedding(BaseEmbedding):
    """Embedding with the negative distance in the Poincaré ball, h = −d(y_i, y_j).

    The vectors lie strictly inside the unit ball (Nickel and Kiela, 2017), and `alpha`
    penalises their squared distance from its centre. ``transform`` shares −d among the
    K coordinates, in proportion to their squared differences.
    The Poisson loss adds a learnt constant to h.

    {guide}

    Parameters
    ----------
    n_components : "auto" or int, default="auto"
        K, the length of y.
        {auto_components}
    {sections}

    {see_also}

    Examples
    --------
    >>> from sklearn_sips import PoincareEmbedding
    >>> edges = [("a", "b"), ("b", "c"), ("a", "c"), ("x", "y"), ("y", "z")]
    >>> vectors = PoincareEmbedding(2, random_state=0).fit(edges).embedding_
    >>> bool(((vectors**2).sum(axis=1) < 1).all())
    True
    """

    def make_similarity(self, loss: str) -> "Similarity":
        return _nn().NegativePoincare(_OFFSETS[loss])


@public("sklearn_sips")
@embedding_doc
@dataclass(eq=False, repr=False)
class GaussianEmbedding(BaseEmbedding):
    """Embedding of each node as a Gaussian, with a negative divergence as h.

    ``transform`` gives the negative divergence along each of the K/2 axes; these sum
    to h. `alpha` penalises the means and the log-variances.
    The Poisson loss adds a learnt constant to h.

    {guide}

    Parameters
    ----------
    n_components : "auto" or int, default="auto"
        K: K/2 means, then K/2 variances. If K is odd, one more mean has variance 1.
        {auto_components}
    divergence : {"auto", "kl", "jeffreys"}, default="auto"
        KL(N_i ‖ N_j), or Jeffrey's KL(N_i ‖ N_j) + KL(N_j ‖ N_i). An undirected
        graph needs the symmetric Jeffrey's; "auto" is KL for the others.
    {sections}

    {see_also}

    Examples
    --------
    >>> from sklearn_sips import GaussianEmbedding
    >>> edges = [("a", "b"), ("b", "c"), ("a", "c"), ("x", "y"), ("y", "z")]
    >>> model = GaussianEmbedding(4, random_state=0).fit(edges)
    >>> bool((model.embedding_[:, 2:] > 0).all())
    True
    """

    _: KW_ONLY
    divergence: str = "auto"

    _loss_of_a_table = "logistic"  # Under the softmax loss, the variances overfit.

    def make_similarity(self, loss: str) -> "Similarity":
        check_choice("divergence", self.divergence, ("auto", "kl", "jeffreys"))
        symmetric = self.graph_type == "undirected"
        if symmetric and self.divergence == "kl":
            raise ValueError(
                "divergence='kl' is not symmetric, so it needs graph_type='directed' "
                "or 'bipartite'. Use 'jeffreys' for an undirected graph."
            )
        jeffreys = symmetric or self.divergence == "jeffreys"
        return (_nn().NegativeJeffreys if jeffreys else _nn().NegativeKL)(
            _OFFSETS[loss]
        )
