"""Holding out, choosing, calibrating and cross-fitting. The names are internal."""

from ._calibrate import Scores, as_trained, calibrate, calibrate_suggestions
from ._choose import Search, choose
from ._cross_fit import cross_fit, cross_fit_pairs
from ._held import (
    MAX_FOR_CALIBRATION,
    MIN_HELD_OUT,
    HoldOut,
    training_pairs,
    with_non_links_for,
)
from ._hold_out import hold_out, untrained
from ._recency import Recency, choose_recency, has_order
from ._sequences import new_sessions
