"""Fitting the spectral encoder and the graph network, with torch. All internal."""

from ._distillation import build_student, fit_graph_network
from ._fit import (
    build_spectral,
    check_spectral_memory,
    decompose,
    fit_spectral,
    form_of,
)

__all__: list[str] = []
