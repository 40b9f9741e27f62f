"""Read the usual spellings of dates."""

import pandas as pd

from ._errors import refuse

_DAY_MONTH = r"(?<![\d:./-])(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?![\d:])"
_SHORT_YEAR = r"(?<![\d:])(\d\d?)[- ]([A-Za-z]{3,9})[- ](\d\d)(?![\d:])"
_CLOCK = (
    r"(?i)(?:(?<![\d:+])\d\d?(?:[:h]\d\d(?::\d\d(?:[.,]\d+)?)?|(?= ?[ap]\.?m))"
    r"|(?<=\d\d)T(?:\d\d){2,3}(?:\.\d+)?)(?: ?[ap]\.?m\.?)?(?: ?[+-]\d\d?:?(?:\d\d)?)?"
)
_ZONE = r"(?::\d\d|T\d{4})(?:.*(?:[Zz]$|UTC|GMT)|[\d.,]*[apmAPM ]*[+-]\d)"
# pandas makes a date of almost any digits, so those beside the clock must be a year
# and a month or day, or else all three with the year first.
_DATE = (
    r"\D*(?:\d{4}(?:\D+\d\d?)?|\d\d?(?!\.\d)\D+\d{4}"
    r"|(?:\d{4}[-/. ]+\d\d?[-/. ]+\d\d?|\d{8})(?:[ T](?:\d\d){1,3})?)\D*"
)
# It would also take a 13th month for a day, and drop a zone such as "EST".
_UNSAFE = r"\d{4}[-/.](?:1[3-9]|[2-9]\d)[-/.]|:\d\d.*\b(?!UTC|GMT)[A-Z]{3,5}\b|.{99}"


def parse_dates(cells: pd.Series, dayfirst: bool | None) -> pd.Series:
    """Give datetimes, in UTC if they have a zone. `cells` is indexed by line."""
    dates = cells.drop_duplicates()
    # pandas reads GMT+2 as POSIX does, two hours west.
    text = dates.str[:99].str.replace(r"(?:UTC|GMT)(?=[+-])", "", regex=True)
    a, b, years = text.str.extract(_DAY_MONTH)[[0, 2, 3]].to_numpy(float).T
    if dayfirst is None:
        dayfirst = (a > 12).any()
        # 24/01/31 may also start with the year.
        is_known = (years > 99).any() if dayfirst else (b > 12).any()
        cause = "Cannot tell the day from the month in {cell} on line {line}."
        unclear = (abs(a - b) > 0) & ~is_known
        refuse(dates, unclear, cause, "Pass {dayfirst}.", dayfirst=[True, False])
    iso = r"<\4-\3-\1" if dayfirst else r"<\4-\1-\3"  # "<" marks the year.
    text = text.str.replace(_DAY_MONTH, iso, regex=True)
    text = text.str.replace(_SHORT_YEAR, r"\1 \2 <\3", regex=True)
    for year, century in [(r"\d{4}", ""), ("[7-9]", "19"), ("[0-3]", "20")]:
        text = text.str.replace(f"<(?={year})", century, regex=True)
    cause = "Cannot tell the century of {cell} on line {line}. Write the year in full."
    refuse(dates, text.str.contains(r"<\d"), cause)
    unknown = "The time on line {line} is {cell}. Spell it like 2024-01-31 14:05:30."
    is_dated = text.str.replace(_CLOCK, " ", n=1, regex=True).str.fullmatch(_DATE)
    refuse(dates, ~is_dated | text.str.contains(_UNSAFE), unknown)
    zoned = text.str.contains(_ZONE)
    refuse(dates, zoned != zoned.iloc[0], "Only some times have a zone: line {line}.")
    times = pd.to_datetime(text, format="mixed", utc=True, errors="coerce")
    refuse(dates, times.isna(), unknown)
    times = times if zoned.iloc[0] else times.dt.tz_localize(None)
    return times.iloc[pd.factorize(cells)[0]]
