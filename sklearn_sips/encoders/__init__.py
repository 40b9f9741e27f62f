"""Fitting node vectors, with a folder for each encoder. The names are internal."""

from ._choice import ENCODERS, auto_components, check_parameters
from ._cross_fit import cross_fitted_terms
from ._fit import fit_embedding, prepare
from ._input import InputEmbedding
from .base._model import Embedding
from .base._parameters import USUAL_COMPONENTS, EmbeddingParameters
from .base._settings import Hooks, Settings
from .spectral._model import SpectralEmbedding
