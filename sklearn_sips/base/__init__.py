"""What every link estimator shares. The names here are internal."""

from ._calibration import Calibration
from ._devices import (
    check_sparse_gradients,
    lent_global_generator,
    resolve_device,
    torch_threads,
)
from ._doc import GRAPH_ATTRIBUTES, GRAPH_PARAMETERS
from ._estimator import LinkEstimator, check_role, holding, model_of
from ._request import Request, places
from ._top_k import top_candidates
from ._validation_pairs import Validation, untrained
from ._vectors import Vectors, as_double, in_double, over_pairs

__all__: list[str] = []
