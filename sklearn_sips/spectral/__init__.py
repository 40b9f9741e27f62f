"""Fitting the spectral encoder and the graph network, with torch. All internal."""

from ._decomposition import Decomposition
from ._distillation import build_student, fit_graph_network
from ._fit import build_spectral, fit_spectral, form_of
from ._tall import (
    LINE,
    check_spectral_memory,
    combine,
    inner,
    multiply,
    normal_rows,
    products_for,
)

__all__: list[str] = []
