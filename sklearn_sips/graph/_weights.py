"""From link weights in any unit, and of any spread, to bounded strengths."""

from dataclasses import dataclass
from functools import cached_property
from math import log
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._times import decay

# The largest standard deviation of the log-weights. More lets weights say more, but
# leaves the light links unlearnt.
_MAX_SPREAD = 0.5
# No link counts for more than this many typical ones, nor for less than one over it.
_MAX_RATIO = 10.0
# However old, a link counts this much of a new one, so that its nodes keep a vector.
_MIN_DECAY = 0.01


def tempered(
    weight: NDArray[np.float64], sample: NDArray[np.float64] | None = None
) -> NDArray[np.float64]:
    """Positive weights in the same order, with a mean of 1 and a bounded spread.

    Weights that lie close together keep their ratios. Others are raised to a power
    below 1. If they are only some of a graph's, a `sample` of all sets the scale.
    """
    basis = weight if sample is None else sample
    if not len(weight) or basis.min() == basis.max() == weight.min() == weight.max():
        return np.ones(len(weight))
    logs = np.log(basis)
    logs -= (median := np.median(logs))
    # One outlier must not flatten the others.
    spread = logs.clip(*np.quantile(logs, [0.01, 0.99], method="nearest")).std()
    power, bound = _MAX_SPREAD / max(spread, _MAX_SPREAD), log(_MAX_RATIO)
    bounded = np.exp((logs * power).clip(-bound, bound))
    mean = bounded.mean()
    if sample is not None:
        bounded = np.exp(((np.log(weight) - median) * power).clip(-bound, bound))
    return bounded / mean


def median_weight(weight: NDArray[np.float64]) -> float:
    # Halved, as the sum of the middle two may overflow.
    return 2 * float(np.median(weight / 2))


def relative(weight: NDArray[Any]) -> NDArray[np.float64]:
    """Sample weights over their mean, whose own sum might overflow."""
    scaled = weight.astype(np.float64) / (weight.max(initial=0) or 1)
    return scaled * (len(scaled) / (scaled.sum() or 1))


@dataclass(frozen=True, eq=False)
class StrengthScale:
    """A graph's link `weight`s and, if they decay, their `ages` at its last event."""

    weight: NDArray[np.float64]
    ages: NDArray[np.float64] | None
    half_life: float | None

    def strengths(self) -> NDArray[np.float64]:
        return tempered(self.weight) * self._relative_decay(self.ages)

    def strengths_of(self, weight: NDArray[Any], ages: Any, *, as_counts: bool) -> Any:
        """The strengths that other links would have, by the quantile of their weight.

        If the weights are `as_counts`, each is that many links of median weight.
        """
        logs, strengths = self._quantiles
        found = np.interp(np.log(weight) + as_counts * logs[50], logs, strengths)
        return found * self._relative_decay(ages)

    def decay(self, ages: Any) -> Any:
        if self.half_life is None or self.ages is None:
            return 1.0
        return decay(np.asarray(ages), self.half_life).clip(min=_MIN_DECAY)

    def _relative_decay(self, ages: Any) -> Any:
        return self.decay(ages) / self._mean_decay

    @cached_property
    def _mean_decay(self) -> float:
        return float(np.mean(self.decay(self.ages)))

    @cached_property
    def _quantiles(self) -> tuple[NDArray[Any], NDArray[Any]]:
        weights, strengths = (
            np.quantile(values, np.linspace(0, 1, 101), method="nearest")
            for values in (self.weight, tempered(self.weight))
        )
        return np.log(weights), strengths
