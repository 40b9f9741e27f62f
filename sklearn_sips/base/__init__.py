"""What every link estimator shares. The names here are internal."""

from ._calibration import Calibration
from ._chances import DEPTH, Chances, describe, levels
from ._devices import (
    check_sparse_gradients,
    lent_global_generator,
    resolve_device,
    torch_threads,
)
from ._doc import GRAPH_ATTRIBUTES, GRAPH_PARAMETERS, HALF_LIFE
from ._estimator import LinkEstimator
from ._evidence import similar_by_links
from ._fitted import holding, model_of
from ._half_life import with_half_life
from ._queries import check_role
from ._request import Request, Scored, places
from ._top_k import lifted, top_candidates
from ._validation_pairs import Validation, untrained
from ._vectors import Vectors, as_double, in_double, over_pairs, unit_rows

__all__: list[str] = []
