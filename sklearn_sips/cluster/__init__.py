"""A graph whose links stay on the workers of a Dask cluster. All internal.

Importing it needs Dask, and teaches `build_graph` and the spectral encoder its types.
"""

from . import _products
from ._build import Partitions

__all__: list[str] = []
