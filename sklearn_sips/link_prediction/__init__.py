"""``LinkPredictor`` and its pair features. Import them from :mod:`sklearn_sips`."""

from ._baseline import BaselinePredictor
from ._edge_transformer import EdgeTransformer
from ._predictor import LinkPredictor
from ._training import default_embedding
from ._transformer import NeighborhoodFeatures

__all__: list[str] = []
