"""The times of an edge list's rows."""

import re
import warnings
from contextlib import suppress
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._validation import bad_parameter, check_number
from ..persistence import record

# A stray time lies beyond a gap of this share of the log's length: before its start,
# after its end, or after the end of a log that has been fitted, as time does go on. A
# late one does more harm, since every age is measured from the last event.
_EARLY_GAP, _LATE_GAP, _LATER_GAP = 0.5, 0.05, 10.0
_MANY_TIMES = 100


@record("Times")
@dataclass(frozen=True)
class Times:
    """Numbers as they came or, if `are_dates`, seconds since 1970 in UTC."""

    values: NDArray[np.float64]
    are_dates: bool

    @classmethod
    def check(cls, column: pd.Series) -> "Times":
        if isinstance(column.dtype, pd.CategoricalDtype):
            column = column.astype(object)
        kind = pd.api.types.infer_dtype(column)
        if column.hasnans:
            raise ValueError(
                f"The time column has a missing time in row {np.argmax(column.isna())}."
            )
        if kind.startswith("date"):
            since = pd.to_datetime(column, utc=True) - pd.Timestamp(
                0, unit="s", tz="UTC"
            )
            return cls((since / pd.Timedelta(seconds=1)).to_numpy(np.float64), True)
        if kind not in ("integer", "floating", "mixed-integer-float", "decimal"):
            raise ValueError(
                f"The time column must hold numbers or datetimes; got "
                f"{column.iloc[0]!r}. Convert text with pandas.to_datetime."
            )
        values = column.to_numpy(np.float64)
        if (bad := ~np.isfinite(values)).any():
            raise ValueError(
                f"The time column has {values[bad][0]} in row {np.argmax(bad)}."
            )
        return cls(values, False)

    def __getitem__(self, rows: Any) -> "Times":
        return Times(self.values[rows], self.are_dates)

    def just_after(self, n: int) -> "Times":
        """`n` rising times after the latest, too close to it for any link to decay."""
        end = self.values.max()
        step = 2 * np.spacing(max(abs(end), self.span))
        return Times(end + step * np.arange(1, n + 1), self.are_dates)

    def check_same_kind(self, other: "Times") -> None:
        if self.are_dates != other.are_dates:
            kinds = ("numbers", "datetimes")[:: 1 - 2 * self.are_dates]
            raise ValueError(
                "The model's times are {}, and these are {}.".format(*kinds)
            )

    def without_strays(self, earlier: "Times | None" = None) -> "Times":
        """Move a handful of times that lie far from all others to the nearest of those.

        A handful is five, or one in a hundred, but at most a tenth.
        """
        values = self.values if earlier is None else np.r_[self.values, earlier.values]
        n_few = min(max(5, len(values) // 100), len(values) // 10)
        values = np.sort(values, kind="stable")
        gaps, last = np.diff(values), len(values) - 1 - n_few
        if not n_few or not (length := values[last] - values[n_few]):
            return self
        # Times may come in steps, such as years, or in bursts.
        usual = 3 * gaps[n_few:last].max()
        shares = (_EARLY_GAP, _LATE_GAP) if earlier is None else (_LATER_GAP,) * 2
        # Many distinct times beyond a pause are a burst of real events.
        n_before = np.cumsum(gaps > 0)
        is_burst = np.minimum(n_before, n_before[-1] - n_before) > _MANY_TIMES
        pauses = gaps * ~(is_burst & (gaps < length))
        early = np.flatnonzero(pauses[:n_few] > max(usual, shares[0] * length))
        late = np.flatnonzero(pauses[last:] > max(usual, shares[1] * length))
        clipped = self.values.clip(
            values[early[-1] + 1] if len(early) else -np.inf,
            values[last + late[0]] if len(late) else np.inf,
        )
        if len(rows := np.flatnonzero(clipped != self.values)):
            warnings.warn(
                f"The time column has {len(rows)} stray times, far from all others, "
                f"such as {self._shown(self.values[rows[0]])} in row {rows[0]}. Each "
                "is taken as the nearest of the others, here "
                f"{self._shown(clipped[rows[0]])}. Correct or drop those rows.",
                stacklevel=2,
            )
        return Times(clipped, self.are_dates)

    def _shown(self, value: float) -> str:
        return (
            str(np.datetime64(int(value), "s")) if self.are_dates else f"{value:.12g}"
        )

    @property
    def span(self) -> float:
        """The length of the log, without the sparse start that many have."""
        first = np.quantile(self.values, 0.01, method="lower")
        return float(self.values.max() - first) or float(np.ptp(self.values)) or 1.0

    def duration(self, given: Any, name: str) -> float:
        """A length of time, as a user gave it, in the unit of `values`."""
        if not self.are_dates:
            check_number(name, given, "(0, inf)")
            return float(given)
        if isinstance(given, str) and re.fullmatch(r"[\d\s.]+[mM]\s*", given):
            raise ValueError(
                f"{name}={given!r} could mean minutes or months. Write 'min' for "
                "minutes, and months in days, such as '180 days'."
            )
        if isinstance(given, str) and re.match(r"(?i)\s*P[^T]*[YM]", given):
            raise ValueError(
                f"{name}={given!r} has months or years, whose length varies. Write it "
                "in days, such as '180 days'."
            )
        with suppress(TypeError, ValueError):
            # A bare number, even as text, would be taken for nanoseconds.
            has_unit = not re.fullmatch(r"[\d\s.e+-]*|True", str(given))
            if has_unit and (seconds := pd.Timedelta(given).total_seconds()) > 0:
                return float(seconds)
        raise bad_parameter(
            name, "a duration such as '30 days' or '12h', as the times are dates", given
        )

    def moment(self, given: Any, name: str, zone: Any = None) -> float:
        """A point in time, as a user gave it. A date without a zone is in `zone`."""
        if not self.are_dates:
            if isinstance(given, Real) and np.isfinite(float(given)):
                return float(given)
            raise bad_parameter(name, "a number, as the times are numbers", given)
        with suppress(TypeError, ValueError):
            # A number would be taken for nanoseconds.
            if not isinstance(given, Real) and pd.notna(time := pd.Timestamp(given)):
                time = time if time.tz else time.tz_localize(zone)
                return float(Times.check(pd.Series([time])).values[0])
        raise bad_parameter(
            name, "a date such as '2025-03-01', as the times are dates", given
        )

    def as_given(self, duration: float | None) -> Any:
        return (
            pd.Timedelta(seconds=duration) if duration and self.are_dates else duration
        )


def decay(age: NDArray[Any], half_life: float) -> NDArray[np.float64]:
    """2 to the power −age / half_life, rounded so that no unit or origin shows."""
    return np.exp2(-np.round(age / half_life, 5))
