"""Diagnostics for similarity matrices, and kernel machines for feature matrices."""

from ._gaussian import HierarchicalGaussianKernel, KernelFunction
from ._hierarchical import HierarchicalKernelClassifier, HierarchicalKernelRegressor
from ._localized import LocalizedKernelClassifier, LocalizedKernelRegressor
from ._spectrum import Spectrum, definiteness, similarity_spectrum

__all__ = [
    "HierarchicalGaussianKernel",
    "HierarchicalKernelClassifier",
    "HierarchicalKernelRegressor",
    "KernelFunction",
    "LocalizedKernelClassifier",
    "LocalizedKernelRegressor",
    "Spectrum",
    "definiteness",
    "similarity_spectrum",
]
