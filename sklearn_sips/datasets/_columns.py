"""Decide which columns of a table hold the source, the target and the weight."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations

from ..graph import name_words, named_ends

_NUMBER = re.compile(
    r"[-+−]?(?:\d+(?:[.,'\xa0\u202f]\d+)*[.,]?|[.,]\d+)(?:[eE][-+]?\d+)?"
)
_DATE = re.compile(r"\d{1,4}([-/.])\d\d?\1\d{2,4}(?:[ T].*)?|\d\d?:\d\d(?::\d\d)?")
_COMPACT_DATE = re.compile(r"(?:19|20)\d\d[01]\d[0-3]\d(?:\d{4}|\d{6})?")
# Unix time from 1979 to 2065, in seconds, milli-, micro- or nanoseconds.
_UNIX_TIME = re.compile(r"(?:[3-9]\d{8}|[12]\d{9})(?:\d{3}){0,3}(?:[.,]\d*)?")
_YEAR = re.compile(r"(?:19|20)\d\d")

# These name two ends, but could be ids too, and give no direction.
_LOOSE_END_NAMES = [
    {"u", "v"},
    {"i", "j"},
    {"parent", "child"},
    {"user", "item"},
    {"user id", "item id"},
    {"user id", "movie id"},
]
# In order of precedence.
_WEIGHT_NAMES = [
    re.compile(pattern)
    for pattern in [
        r"(?:edge ?)?weights?|gewicht|poids|peso",
        r"combined score|weights? .*",
        r"w|n|counts?|value|score|strength|rating|freq|frequency",
    ]
]
_TIME_NAME = re.compile(r"t|ts|.*\b(?:time|timestamp|date|datetime|year|at)\b.*")
_KIND_NAME = re.compile(r"(?:edge )?type|relation|predicate|interaction")
_ROW_NAME = re.compile(r"|index|unnamed 0|(?:edge |row )?id")


@dataclass(frozen=True)
class Selection:
    """The columns that the caller asked for, by name or position."""

    source: str | int | None
    target: str | int | None
    weight: str | int | None


@dataclass(frozen=True)
class Column:
    """A column's name, None without a header, and its first non-empty cells."""

    position: int
    name: str | None
    cells: list[str]

    @property
    def key(self) -> str | int:
        """What to pass to choose this column."""
        return self.name or self.position

    def is_named(self, pattern: re.Pattern[str]) -> bool:
        return self.name is not None and bool(pattern.fullmatch(name_words(self.name)))

    def mostly(self, test: Callable[[str], object]) -> bool:
        return 2 * sum(bool(test(cell)) for cell in self.cells) > len(self.cells)

    def overlaps(self, other: "Column") -> bool:
        return not set(self.cells).isdisjoint(other.cells)


def is_number(cell: str) -> bool:
    """Tell whether the cell is a number, with either decimal mark."""
    return _NUMBER.fullmatch(cell) is not None


def is_attribute_name(cell: str) -> bool:
    """Tell whether the cell is a usual name for a weight or a time."""
    return any(
        name.fullmatch(name_words(cell)) for name in [*_WEIGHT_NAMES, _TIME_NAME]
    )


def paired_ends(names: list[str]) -> tuple[int, int] | None:
    """Find the positions of names such as "gene1" and "gene2", or "u" and "v"."""
    words = [name_words(name) for name in names[:50]]
    for (i, first), (j, second) in combinations(enumerate(words), 2):
        if {first, second} in _LOOSE_END_NAMES:
            return i, j
        if len(first) > 2 and first[:-1] == second[:-1]:
            if first[-2:] + second[-2:] in (" 1 2", " a b"):
                return i, j
            if first[-2:] + second[-2:] in (" 2 1", " b a"):
                return j, i
    return None


def choose_columns(columns: list[Column], selection: Selection) -> dict[str, int]:
    """Return the positions of "source", "target" and, if there is one, "weight"."""
    chosen = {
        role: _look_up(columns, role, key)
        for role, key in vars(selection).items()
        if key is not None and (role, key) != ("weight", "auto")
    }
    if len(set(chosen.values())) < len(chosen):
        raise ValueError("source=, target= and weight= must be different columns.")

    missing = [role for role in ("source", "target") if role not in chosen]
    if missing:
        free = [c for c in columns if c.position != chosen.get("weight")]
        ends = [end for end in _guess_ends(free) if end not in chosen.values()]
        if len(ends) != len(missing):
            raise _unclear_ends(columns)
        chosen.update(zip(missing, ends, strict=True))

    if selection.weight == "auto":
        free = [c for c in columns if c.position not in chosen.values()]
        if (weight := _guess_weight(free)) is not None:
            chosen["weight"] = weight.position
    return chosen


def _look_up(columns: list[Column], role: str, key: str | int) -> int:
    if isinstance(key, str):
        found = [c.position for c in columns if c.name == key.strip()] or [
            c.position
            for c in columns
            if c.name and name_words(c.name) == name_words(key)
        ]
    else:
        found = [c.position for c in columns if c.position == key]
    if len(found) != 1:
        raise ValueError(
            f"{role}={key!r} matches {len(found)} of the columns "
            f"{[c.key for c in columns]}. Pass one name or 0-based position."
        )
    return found[0]


def _unclear_ends(columns: list[Column]) -> ValueError:
    return ValueError(
        f"Cannot tell which two of the columns {[c.key for c in columns]} hold the "
        "node ids. Pass source= and target=."
    )


def _guess_ends(columns: list[Column]) -> list[int]:
    names = [column.name or "" for column in columns]
    if ends := named_ends(names) or paired_ends(names):
        return [columns[end].position for end in ends]

    free = columns
    if len(free) > 2:
        free = [
            column
            for column in columns
            if not column.mostly(_DATE.fullmatch)
            and not is_attribute_name(column.name or "")
            and not column.is_named(_KIND_NAME)
            and (column.cells or column.position < 2)
        ]
    if len(free) > 2 and free[0].is_named(_ROW_NAME):
        if free[0].name:
            raise _unclear_ends(columns)
        free = free[1:]
    # A lone "Target" beside "Weight" is a file that has lost a column.
    if len(free) < 2 or any(c.is_named(_WEIGHT_NAMES[0]) for c in free[:2]):
        raise _unclear_ends(columns)

    first, second, *rest = free
    if not rest or _are_like_ids(first, second, rest):
        return [first.position, second.position]
    # A number between two columns that hold the same names is an attribute of the link.
    is_text = not first.mostly(is_number)
    if is_text and second.mostly(is_number) and first.overlaps(rest[0]):
        return [first.position, rest[0].position]
    raise _unclear_ends(columns)


def _are_like_ids(first: Column, second: Column, rest: list[Column]) -> bool:
    """Tell whether no later column has as good a claim as the first two."""
    if _is_time(first) != _is_time(second) and rest[0].mostly(str.isdigit):
        return False
    if any(c.mostly(_is_fraction) for c in (first, second)):
        return False
    if first.mostly(is_number) and second.mostly(is_number):
        return True
    texts = [column for column in rest if not column.mostly(is_number)]
    return not texts or first.overlaps(second)


def _is_fraction(cell: str) -> bool:
    return re.fullmatch(r"-?\d*[.,]\d*[1-9]\d*", cell) is not None


def _is_time(column: Column) -> bool:
    return column.is_named(_TIME_NAME) or column.mostly(
        lambda cell: any(
            pattern.fullmatch(_without_formatting(cell))
            for pattern in (_DATE, _COMPACT_DATE, _UNIX_TIME)
        )
    )


def _without_formatting(cell: str) -> str:
    """Undo what a spreadsheet does to a large whole number."""
    if re.fullmatch(r"\d[.,]?\d*[eE]\+?[01]?\d", cell):
        return f"{float(cell.replace(',', '.')):.0f}"
    if re.fullmatch(r"\d{1,3}(?:\D\d{3}){2,}", cell):
        return re.sub(r"\D", "", cell)
    return cell


def _may_be_time(column: Column) -> bool:
    """Tell whether the column holds years, or counts up as a clock does."""
    if all(_YEAR.fullmatch(cell) for cell in column.cells):
        return True
    if not all(cell.isdecimal() for cell in column.cells):
        return False
    values = [int(cell) for cell in column.cells]
    return len(set(values)) > 10 and values == sorted(values)


def _guess_weight(columns: list[Column]) -> Column | None:
    for pattern in _WEIGHT_NAMES:
        named = [column for column in columns if column.is_named(pattern)]
        if pattern is _WEIGHT_NAMES[-1]:
            named = [c for c in named if c.mostly(is_number) and not _is_time(c)]
        if len(named) == 1:
            return named[0]
        if named:
            raise _unclear_weight(named)

    numeric = [
        column
        for column in columns
        if column.mostly(lambda cell: is_number(cell.strip("%$€£() ")))
        and not _is_time(column)
        and not (column.is_named(_ROW_NAME) and (column.name or column.position == 0))
    ]
    if not numeric:
        return None
    if len(numeric) == 1 and numeric[0].name is None and not _may_be_time(numeric[0]):
        return numeric[0]
    raise _unclear_weight(numeric)


def _unclear_weight(columns: list[Column]) -> ValueError:
    keys = [column.key for column in columns]
    words = [cell for cell in columns[0].cells if not is_number(cell)]
    if len(columns) > 1:
        cause = f"Any of the columns {keys} could be the weight"
    elif words:
        return ValueError(
            f"Column {keys[0]!r} looks like a weight, but holds values that are not "
            f"numbers, such as {words[0]!r}. Pass weight=None to leave it out."
        )
    else:
        cause = f"Column {keys[0]!r} could be a weight, a time or a code"
    return ValueError(f"{cause}. Pass weight={keys[0]!r} or weight=None.")
