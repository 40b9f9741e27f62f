"""From link weights in any unit, and of any spread, to bounded strengths."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from math import log

import numpy as np

from ..utils._typing import Floats
from ._times import decay


@dataclass(frozen=True)
class Tempering:
    """The bounds on how much a link counts."""

    #: The largest standard deviation of the log-weights. More lets weights say more,
    #: but leaves the light links unlearnt.
    max_spread: float = 0.5
    #: No link counts for more than this many typical ones, nor for less than one over
    #: it.
    max_ratio: float = 10.0
    #: However old, a link counts this much of a new one, so that its nodes keep a
    #: vector.
    min_decay: float = 0.01

    def __call__(self, weight: Floats, sample: Floats | None = None) -> Floats:
        """Positive weights in the same order, with a mean of 1 and a bounded spread.

        Weights that lie close together keep their ratios. Others are raised to a power
        below 1. If they are only some of a graph's, a `sample` of all sets the scale.
        """
        basis = weight if sample is None else sample
        if (
            not len(weight)
            or basis.min() == basis.max() == weight.min() == weight.max()
        ):
            return np.ones(len(weight))
        return self.fit(basis)(weight)

    def fit(self, sample: Floats) -> Callable[[Floats], Floats]:
        """The map that this `sample` sets."""
        logs = np.log(sample)
        logs -= (median := np.median(logs))
        # One outlier must not flatten the others.
        spread = logs.clip(*np.quantile(logs, [0.01, 0.99], method="nearest")).std()
        power = self.max_spread / max(spread, self.max_spread)
        bounded = partial(_bounded, median, power, log(self.max_ratio))
        return partial(bounded, bounded(1.0, sample).mean())


def _bounded(
    median: float, power: float, bound: float, unit: float, weight: Floats
) -> Floats:
    return np.exp(((np.log(weight) - median) * power).clip(-bound, bound)) / unit


def median_weight(weight: Floats) -> float:
    # Halved, as the sum of the middle two may overflow.
    return 2 * float(np.median(weight / 2))


def relative(weight: np.ndarray) -> Floats:
    """Sample weights over their mean, whose own sum might overflow."""
    scaled = weight.astype(np.float64) / (weight.max(initial=0) or 1)
    return scaled * (len(scaled) / (scaled.sum() or 1))


@dataclass(frozen=True, eq=False)
class StrengthScale:
    """A graph's link `weight`s and, if they decay, their `ages` at its last event."""

    weight: Floats
    ages: Floats | None
    half_life: float | None
    tempered: Tempering

    def strengths(self) -> Floats:
        return self.tempered(self.weight) * self._relative_decay(self.ages)

    @cached_property
    def tempered_like(self) -> Callable[[Floats], Floats]:
        """From other weights to their strengths among these, without decay."""
        return self.tempered.fit(self.weight)

    def strengths_of(
        self, weight: np.ndarray, ages: Floats | None, *, as_counts: bool
    ) -> Floats:
        """The strengths that other links would have, by the quantile of their weight.

        If the weights are `as_counts`, each is that many links of median weight.
        """
        logs, strengths = self._quantiles
        found = np.interp(np.log(weight) + as_counts * logs[50], logs, strengths)
        return found * self._relative_decay(ages)

    def decay(self, ages: Floats | float | None) -> Floats | float:
        if self.half_life is None or self.ages is None:
            return 1.0
        return decay(np.asarray(ages), self.half_life).clip(min=self.tempered.min_decay)

    def _relative_decay(self, ages: Floats | None) -> Floats | float:
        return self.decay(ages) / self._mean_decay

    @cached_property
    def _mean_decay(self) -> float:
        return float(np.mean(self.decay(self.ages)))

    @cached_property
    def _quantiles(self) -> tuple[np.ndarray, np.ndarray]:
        weights, strengths = (
            np.quantile(values, np.linspace(0, 1, 101), method="nearest")
            for values in (self.weight, self.tempered(self.weight))
        )
        return np.log(weights), strengths
