"""A similarity matrix's eigenvalues, and the errors that they allow."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ..kernels import Spectrum, similarity_spectrum
from ..persistence import public
from ._drawing import axes


@public("sklearn_sips.plotting")
@dataclass(eq=False, repr=False)
class SpectrumDisplay:
    """The signed eigenvalues of a similarity, and each model's least error at each K.

    :meth:`from_similarity` is the usual way to make one.

    Read more in the :ref:`User Guide <models>`.

    Parameters
    ----------
    spectrum : sklearn_sips.kernels.Spectrum
        What :func:`~sklearn_sips.kernels.similarity_spectrum` gave.

    Attributes
    ----------
    lines_ : list of matplotlib.lines.Line2D
        The errors of IPS, SIPS and IPDS.
    axes_ : tuple of two matplotlib.axes.Axes
        The axes of the eigenvalues, and of the errors.
    figure_ : matplotlib.figure.Figure
        The figure.

    See Also
    --------
    sklearn_sips.kernels.similarity_spectrum : The numbers that it draws.
    """

    spectrum: Spectrum

    @classmethod
    def from_similarity(
        cls, S: ArrayLike, max_components: int = 20, *, ax: Any = None
    ) -> Self:
        """Compute the spectrum of a matrix, and draw it.

        Parameters
        ----------
        S : array-like or sparse matrix of shape (n, n)
            Symmetric similarities.
        max_components : int, default=20
            The largest K.
        ax : pair of matplotlib.axes.Axes, default=None
            Where to draw; by default, a new figure.

        Returns
        -------
        SpectrumDisplay
            The display.
        """
        return cls(similarity_spectrum(S, max_components)).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw on `ax`, which is a pair of axes, or a new figure."""
        if ax is not None and np.shape(ax) != (2,):
            raise ValueError("ax must be a pair of axes, as plt.subplots(1, 2) gives.")
        self.axes_ = left, right = tuple(axes(ax, ncols=2, figsize=(9, 3.6)))
        self.figure_ = left.figure
        values, errors = self.spectrum.eigenvalues, self.spectrum.errors
        left.bar(errors.index, values, color=np.where(values < 0, "C3", "0.4"))
        left.axhline(0, color="black", linewidth=0.5)
        left.set(xlabel="rank", ylabel="eigenvalue")
        left.set_title(f"decay rate {self.spectrum.decay_rate:.2f}")
        self.lines_ = [
            right.plot(errors[name], style, label=name, markersize=4)[0]
            for name, style in zip(errors, ("o-", "s--", "^:"), strict=True)
        ]
        right.set(xlabel="n_components", ylabel="least RMS error", ylim=(0, None))
        right.legend()
        for each in self.axes_:
            each.xaxis.get_major_locator().set_params(integer=True)
        return self
