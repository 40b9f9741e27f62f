"""The times of an edge list's rows."""

import re
import warnings
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import tzinfo
from numbers import Real
from typing import cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..utils._typing import Duration, Floats
from ..utils._validation import bad_parameter, check_number

# A stray time lies beyond a gap of this share of the log's length: before its start or
# after its end. A late one does more harm, since every age is measured from the last
# event. Time does go on after a fit, so a batch that is late as a whole needs a longer
# gap: the first if it has a handful of rows, and else the second.
_EARLY_GAP, _LATE_GAP, _LATER_GAPS = 0.5, 0.05, (0.5, 10.0)
_HANDFUL, _MANY_TIMES = 5, 100


@dataclass(frozen=True)
class Times:
    """Numbers as they came or, if `are_dates`, seconds since 1970 in UTC.

    Times that a float cannot hold are counted from an `origin`, which for dates is in
    nanoseconds. `has_zone` is None if it is not known whether the dates had one.
    """

    values: Floats
    are_dates: bool
    origin: int = 0
    has_zone: bool | None = None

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
            return cls._of_dates(column)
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
        if kind == "integer" and 2**53 <= abs(values).max() < 2**63:
            values, origin = _from_origin(column.to_numpy(np.int64), 1)
            return cls(values, False, origin)
        return cls(values, False)

    @classmethod
    def _of_dates(cls, column: pd.Series) -> "Times":
        some = column if column.dtype == object else column.iloc[:1]
        zoned = np.array([getattr(time, "tzinfo", None) is not None for time in some])
        if zoned.any() != zoned.all():
            raise ValueError(
                f"Only some times have a zone: row {zoned.argmax()} does, and row "
                f"{zoned.argmin()} does not. Give all of them one, with tz_localize."
            )
        dates, origin = pd.to_datetime(column, utc=True), 0
        if dates.dt.unit == "ns" and dates.dt.nanosecond.any():
            values, origin = _from_origin(dates.astype(np.int64).to_numpy(), 1e9)
        else:
            since = dates - pd.Timestamp(0, unit="s", tz="UTC")
            values = (since / pd.Timedelta(seconds=1)).to_numpy(np.float64)
        return cls(values, True, origin, bool(zoned[0]))

    def __getitem__(self, rows: np.ndarray | slice) -> "Times":
        return replace(self, values=self.values[rows])

    def __add__(self, other: "Times") -> "Times":
        """These, and then the `other` ones, which are :meth:`aligned`."""
        return replace(self, values=np.r_[self.values, other.values])

    def just_after(self, n: int) -> "Times":
        """`n` rising times after the latest, too close to it for any link to decay."""
        end = self.values.max()
        step = 2 * np.spacing(max(abs(end), self.span))
        return replace(self, values=end + step * np.arange(1, n + 1))

    def aligned(self, other: "Times") -> "Times":
        """The `other` times, counted as these are. They must be of the same kind."""
        if self.are_dates != other.are_dates:
            kinds = ("numbers", "datetimes")[:: 1 - 2 * self.are_dates]
            raise ValueError(
                "The model's times are {}, and these are {}.".format(*kinds)
            )
        if {self.has_zone, other.has_zone} == {True, False}:
            zones = ("no zone", "a zone")[:: -1 if self.has_zone else 1]
            raise ValueError(
                "The model's times have {}, and these have {}. Give them the same, "
                "with tz_localize.".format(*zones)
            )
        return replace(self, values=self._from(other))

    def _from(self, other: "Times") -> Floats:
        return other.values + (other.origin - self.origin) / self._ticks

    @property
    def _ticks(self) -> float:
        return 1e9 if self.are_dates else 1

    def without_strays(
        self, earlier: "Times | None" = None, *, patient: bool = False
    ) -> "Times":
        """Move a handful of times that lie far from all others next to the nearest of
        those, in their own order.

        A handful is five, or one in a hundred, but at most a tenth. A request is
        `patient`, and takes any later time that a large batch could have.
        """
        values = self.values if earlier is None else np.r_[self.values, earlier.values]
        n_few = min(max(_HANDFUL, len(values) // 100), len(values) // 10)
        values = np.sort(values, kind="stable")
        gaps, last = np.diff(values), len(values) - 1 - n_few
        if not n_few or not (length := values[last] - values[n_few]):
            return self
        # Times may come in steps, such as years, or in bursts.
        usual = 3 * gaps[n_few:last].max()
        # Many distinct times beyond a pause are a burst of real events.
        n_before = np.cumsum(gaps > 0)
        is_burst = np.minimum(n_before, n_before[-1] - n_before) > _MANY_TIMES
        pauses = gaps * ~(is_burst & (gaps < length))
        shares = np.full(n_few, _LATE_GAP)
        if earlier is not None:
            is_whole = values[last:-1] < self.values.min()
            # A second batch beyond the gap shows that the first was no slip.
            is_sure = len(self.values) > _HANDFUL or earlier._ends_with_strays
            shares[is_whole | patient] = _LATER_GAPS[is_sure or patient]
            shares[values[last:-1] < earlier.values.max()] = np.inf
        early = np.flatnonzero(pauses[:n_few] > max(usual, _EARLY_GAP * length))
        late = np.flatnonzero(pauses[last:] > (shares * length).clip(min=usual))
        clipped = self.values.clip(
            values[early[-1] + 1] if len(early) else -np.inf,
            values[last + late[0]] if len(late) else np.inf,
        )
        step = 2 * np.spacing(max(abs(clipped).max(), length))
        for side in (-1, 1):
            beyond = side * (self.values - clipped) > 0
            rank = np.unique(side * self.values[beyond], return_inverse=True)[1]
            clipped[beyond] += side * step * (1 + rank)
        if not self.are_dates:
            every = np.r_[clipped, () if earlier is None else earlier.values]
            _check_one_unit(every + self.origin)
        if len(rows := np.flatnonzero(clipped != self.values)):
            warnings.warn(
                f"The time column has {len(rows)} stray times, far from all others, "
                f"such as {self._shown(self.values[rows[0]])} in row {rows[0]}. They "
                "keep their order, but are aged as the nearest of the others, here "
                f"{self._shown(clipped[rows[0]])}.",
                stacklevel=2,
            )
        return replace(self, values=clipped)

    @property
    def _ends_with_strays(self) -> bool:
        end = self.values.max()
        before = self.values.max(where=self.values < end, initial=-np.inf)
        return bool(end - before <= 4 * np.spacing(max(abs(end), self.span)))

    def _shown(self, value: float) -> str:
        value += self.origin / self._ticks
        return (
            str(np.datetime64(int(value), "s")) if self.are_dates else f"{value:.12g}"
        )

    @property
    def span(self) -> float:
        """The length of the log, without the sparse start that many have."""
        first = np.quantile(self.values, 0.01, method="lower")
        return float(self.values.max() - first) or float(np.ptp(self.values)) or 1.0

    def duration(self, given: Duration, name: str) -> float:
        """A length of time, as a user gave it, in the unit of `values`."""
        if not self.are_dates:
            check_number(name, given, "(0, inf)")
            return float(cast(float, given))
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

    def moment(self, given: object, name: str, zone: tzinfo | None = None) -> float:
        """A point in time, as a user gave it. A date without a zone is in `zone`."""
        if not self.are_dates:
            if isinstance(given, Real) and np.isfinite(float(given)):
                return float(self._from(Times.check(pd.Series([given])))[0])
            raise bad_parameter(name, "a number, as the times are numbers", given)
        with suppress(TypeError, ValueError):
            # A number would be taken for nanoseconds.
            if not isinstance(given, Real) and pd.notna(time := pd.Timestamp(given)):
                time = time if time.tz else time.tz_localize(zone)
                return float(self._from(Times.check(pd.Series([time])))[0])
        raise bad_parameter(
            name, "a date such as '2025-03-01', as the times are dates", given
        )

    def as_given(self, duration: float | None) -> float | pd.Timedelta | None:
        return (
            pd.Timedelta(seconds=duration) if duration and self.are_dates else duration
        )


def _check_one_unit(values: Floats) -> None:
    """Refuse Unix times, from 1979 on, that are partly in a finer unit."""
    unix = np.sort(values[values >= 3e8])
    for at in np.flatnonzero(unix[1:] > 100 * unix[:-1])[:1]:
        raise ValueError(
            f"The times seem to be in two units, such as seconds and milliseconds: "
            f"{unix[at]:.0f} is followed by {unix[at + 1]:.0f}. Give them one unit."
        )


def _from_origin(ticks: NDArray[np.int64], per_unit: float) -> tuple[Floats, int]:
    """Floats in the strict order of these integers, and the one that is 0."""
    distinct, codes = np.unique(ticks, return_inverse=True)
    # In a long log, neighbours may still round to one float: take the next one up.
    bits = ((distinct - distinct[0]).view(np.uint64) / per_unit).view(np.int64)
    place = np.arange(len(bits))
    bits = np.maximum.accumulate(bits - place) + place
    return bits.view(np.float64)[codes], int(distinct[0])


def decay(age: np.ndarray, half_life: float) -> Floats:
    """2 to the power −age / half_life, rounded so that no unit or origin shows."""
    return np.exp2(-np.round(age / half_life, 5))
