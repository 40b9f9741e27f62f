"""What training and serving share of the encoders, in NumPy. The names are internal."""

from ._coordinates import (
    N_COUNTS,
    N_ROUNDS,
    Basis,
    Coordinates,
    ReducedFeatures,
    SpectralGraph,
)
from ._placement import Placement
from ._relations import transformed
from ._sequential import N_LATEST
from ._settings import (
    LEAST_COUNT,
    MAX_LOG_RATE,
    MOST_COUNT,
    OFFSET_PENALTY,
    Hooks,
    Settings,
    are_counts,
)
from ._similarity import (
    MASKED,
    InnerProduct,
    Scorer,
    Upstream,
    Vectors,
    fallback_vector,
    over_pairs,
    unit_rows,
)
from ._spectral_vectors import ACTIVATIONS, N_KNOTS, Form, SpectralMap, Weights
from ._student import IPS_CONSTANT, WIDE, StudentMap, split_wide

__all__: list[str] = []
