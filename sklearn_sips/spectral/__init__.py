"""Fitting the spectral encoder, with torch. The names here are internal."""

from ._fit import build_spectral, check_spectral_memory, decompose, fit_spectral

__all__: list[str] = []
