"""Link weights in any unit and of any spread, as numbers that training can bear."""

from math import log
from typing import Any

import numpy as np
from numpy.typing import NDArray

# The largest standard deviation of the log-weights. More lets weights say more, but
# leaves the light links unlearnt.
_MAX_SPREAD = 0.5
# No link counts for more than this many typical ones, nor for less than one over it.
_MAX_RATIO = 10.0


def tempered(weight: NDArray[np.float64]) -> NDArray[np.float64]:
    """Positive weights in the same order, with a mean of 1 and a bounded spread.

    Weights that lie close together keep their ratios. Others are raised to a power
    below 1.
    """
    if not len(weight) or weight.min() == weight.max():
        return np.ones(len(weight))
    logs = np.log(weight)
    logs -= np.median(logs)
    # One outlier must not flatten the others.
    spread = logs.clip(*np.quantile(logs, [0.01, 0.99], method="nearest")).std()
    logs *= _MAX_SPREAD / max(spread, _MAX_SPREAD)
    bounded = np.exp(logs.clip(-log(_MAX_RATIO), log(_MAX_RATIO)))
    return bounded / bounded.mean()


def relative(weight: NDArray[Any]) -> NDArray[np.float64]:
    """Sample weights over their mean, whose own sum might overflow."""
    scaled = weight.astype(np.float64) / (weight.max(initial=0) or 1)
    return scaled * (len(scaled) / (scaled.sum() or 1))
