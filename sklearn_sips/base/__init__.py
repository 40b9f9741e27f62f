"""What every link estimator shares: its methods and their checks. All internal."""

from ._changes import one_at_a_time
from ._doc import GRAPH_ATTRIBUTES, GRAPH_PARAMETERS, HALF_LIFE
from ._estimator import LinkEstimator
from ._forgetting import after_removal
from ._half_life import check_half_life, choose_recency
from ._queries import check_role

__all__: list[str] = []
