"""The spectral encoder: vectors computed from the links, with a learnt filter."""

from ._fitted import FittedSpectral
from ._plan import SpectralPlan, check_spectral_memory
from ._projection import Projection

__all__: list[str] = []
