"""Diagnostics for similarity matrices, and kernel machines for feature matrices."""

from ._spectrum import Spectrum, definiteness, similarity_spectrum

__all__ = ["Spectrum", "definiteness", "similarity_spectrum"]
