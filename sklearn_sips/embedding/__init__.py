"""The embedding estimators. Import them from :mod:`sklearn_sips`."""

from ._base_embedding import BaseEmbedding, fit_added, fit_prepared, fit_typed_input
from ._estimators import (
    CSIPSEmbedding,
    GaussianEmbedding,
    IPDSEmbedding,
    IPSEmbedding,
    NSDEmbedding,
    PoincareEmbedding,
    SIPSEmbedding,
    WIPSEmbedding,
)
from ._fitted import FittedEmbedding

# Importing the next two registers them, so that stored models can be opened.
from ._fitted_graph_network import FittedGraphNetwork
from ._fitted_network import FittedNetwork
from ._fitted_typed import FittedTypedEmbedding
from ._node_transformer import NodeTransformer
from ._refit import Refit
from ._settings import check_parameters

__all__: list[str] = []
