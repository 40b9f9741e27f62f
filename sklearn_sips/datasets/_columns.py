"""Decide which columns of a table hold the ends, the weight and the time."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise, permutations

from ..graph import name_words, named_ends, names_a_relation, user_and_item
from ._errors import ReadError, brief

PLACEHOLDERS = {"na", "n/a", "#n/a", "nan", "null", "none", "inf", "-", "?", "\\n"}
SIF_KINDS = {"pp", "pd", "pr", "pm", "mp"}
NUMBER = r"[-+−]?(?:\d++(?:[.,'\xa0\u202f]\d++)*[.,]?|[.,]\d+)(?:[eE][-+]?\d+)?"
is_number = re.compile(NUMBER).fullmatch
_DATE = re.compile(r"\d{1,4}([-/.])\d\d?\1\d{2,4}(?:[ T].*)?|\d\d?:\d\d(?::\d\d)?")
# A date, a compact date, or Unix time from 1979 to 2065 in any of its units, which
# a spreadsheet may have given an exponent or grouped digits.
_TIME = re.compile(
    rf"{_DATE.pattern}|(?:19|20)\d\d[01]\d[0-3]\d(?:\d{{4}}|\d{{6}})?"
    r"|(?:[3-9]\d{8}|[12]\d{9})(?:\d{3}){0,3}(?:[.,]\d*)?"
    r"|(?:[3-9]\d\d|[12]\D\d{3})(?:\D\d{3}){2,5}"
    r"|[3-9][.,]?\d*[eE]\+?(?:0?8|11|14|17)|[12][.,]?\d*[eE]\+?(?:0?9|12|13|15|18)"
)
_FRACTION = re.compile(r"-?\d*+[.,]0*+[1-9]\d*")
# These name two ends, but could be ids too, and give no direction.
_LOOSE_END_NAMES = [{"u", "v"}, {"i", "j"}, {"parent", "child"}]
_NODE_NAME = r".*\b(?:node|vertex|gene|protein|user|player|team)\b.*"
_WEIGHT_NAMES = [  # In order of precedence. The last needs a numeric column.
    r"(?:edge ?)?weights?|gewicht|poids|peso",
    r"combined score|weights? .*",
    r"w|n|counts?|value|score|strength|freq|frequency",
]
_RATING_NAME = r"(?:(?!avg|average|mean|age)\w+ )?rating|stars"
_TIME_NAME = r"t|ts|offset|.*\b(?:time|timestamp|date|datetime|year|at)\b.*"
_ATTRIBUTE_NAME = "|".join([*_WEIGHT_NAMES, _RATING_NAME, _TIME_NAME])
_NO_END_NAME = f"{_ATTRIBUTE_NAME}|(?:edge )?type|relation|predicate|interaction"
_ROW_NAME = r"|index|unnamed 0|(?:(?:edge|row|link|interaction|record) )?id"
_ID_NAME = r".+ id|\w{4,}id|session|visit"
_NO_WEIGHT_NAME = f"{_ID_NAME}|label|relation"
LABELS = {"1": 1, "1.0": 1, "true": 1, "yes": 1, "0": 0, "0.0": 0, "false": 0, "no": 0}

# The name or position that the caller gave for each role, such as "source" or "time".
# "auto" takes a column by its name, and None takes none.
Selection = dict[str, str | int | None]


class IfPresent(str):
    """The name of a column that the file may lack. It is then as with "auto"."""


@dataclass(frozen=True)
class Column:
    """A column's name, None without a header, and its first non-empty cells."""

    position: int
    name: str | None
    cells: list[str]

    def is_named(self, pattern: str) -> bool:
        return self.name is not None and bool(re.fullmatch(pattern, words(self.name)))

    def mostly(self, test: Callable[[str], object] = is_number) -> bool:
        return 2 * sum(bool(test(cell)) for cell in self.cells) > len(self.cells)

    def n_known(self) -> int:
        return sum(cell.lower() not in PLACEHOLDERS for cell in self.cells)

    def overlap(self, other: "Column") -> float:
        these, those = set(self.cells), set(other.cells)
        return len(these & those) / max(len(these | those), 1)

    def steps(self) -> set[float]:
        """The differences between successive cells if they count up, else nothing."""
        values = map(float, self.cells) if "".join(self.cells).isdecimal() else []
        steps = {after - before for before, after in pairwise(values)}
        return steps if min(steps, default=0) >= 0 else set()

    def is_amount(self) -> bool:
        return self.mostly(lambda cell: is_number(cell.strip("%$€£() \xa0")))

    def has_labels(self) -> bool:
        return {*LABELS, "-1"} >= set(map(str.lower, self.cells))

    def is_time(self) -> bool:
        return self.is_named(_TIME_NAME) or self.mostly(_TIME.fullmatch)


def words(name: str) -> str:
    """Spell a name in lower-case words, without a type such as RecBole's ":float"."""
    return name_words(re.sub(r":(?:token|float)(?:_seq)?$", "", name))


def as_text(cell: object) -> str:
    """A value of another format as a table's cell. A list becomes "a|b"."""
    if isinstance(cell, list):
        return "|".join(map(as_text, cell))
    return "" if cell is None else str(cell).encode(errors="backslashreplace").decode()


def is_attribute_name(cell: str) -> bool:
    return bool(re.fullmatch(_ATTRIBUTE_NAME, words(cell)))


def paired_ends(names: list[str]) -> tuple[int, int] | None:
    """Find the positions of names such as "gene1" and "gene2", or "u" and "v"."""
    pairs = permutations(enumerate(map(words, names[:50])), 2)
    for (i, a), (j, b) in sorted(pairs, key=sorted):
        is_numbered = a[:-1] == b[:-1] and a[-2:] + b[-2:] in (" 1 2", " a b")
        is_known = {a, b} in _LOOSE_END_NAMES or user_and_item([a, b]) == (0, 1)
        if is_numbered or is_known:
            return i, j
    return None


def choose_columns(columns: list[Column], selection: Selection) -> dict[str, int]:
    """Return the positions of "source", "target", and any other roles."""
    chosen: dict[str, int] = {}
    for role, key in selection.items():
        if key not in (None, "auto"):
            found = [c for c in columns if key in (c.position, c.name)]
            if isinstance(key, str) and not found:
                found = [c for c in columns if c.name and words(c.name) == words(key)]
            # Labels under another name must not be lost: non-links would become links.
            others = [
                c for c in columns[2:] if c.cells and c.position not in chosen.values()
            ]
            is_needed = role == "label" and any(map(Column.has_labels, others))
            if not found and isinstance(key, IfPresent) and not is_needed:
                selection = selection | {role: "auto"}
                continue
            if len(found) != 1 or found[0].position in chosen.values():
                cause = f"Of the columns {_keys(columns)},"
                advice = f"{{{role}}} must match one that has no other role."
                raise ReadError(cause, advice, **selection)
            chosen[role] = found[0].position
    for column in columns if len(columns) > 2 else ():
        name = words(column.name or "")
        role = "relation" if names_a_relation(name) else name
        fits = role != "label" or column.has_labels()
        is_free = column.cells and column.position not in chosen.values()
        if (
            role not in ("weight", "rating")
            and selection.get(role) == "auto"
            and fits
            and is_free
        ):
            chosen.setdefault(role, column.position)
    if missing := [role for role in ("source", "target") if role not in chosen]:
        taken = [p for role, p in chosen.items() if role not in ("source", "target")]
        guess = _guess_ends([c for c in columns if c.position not in taken])
        # A click log may identify every session, but only some of the users.
        ids = [c for c in columns if c.is_named(_ID_NAME) and not c.is_named(_ROW_NAME)]
        n_rows = max((c.n_known() for c in ids if c not in guess), default=0)
        guess = [c for c in guess if c.n_known() >= 0.9 * n_rows]
        ends = [c.position for c in guess if c.position not in chosen.values()]
        if len(ends) != len(missing):
            cause = f"Cannot tell which of the columns {_keys(columns)} hold the ids."
            raise ReadError(cause, "Pass {source} and {target}.")
        chosen.update(zip(missing, ends, strict=True))
    free = [c for c in columns if c.position not in chosen.values()]
    rated = [c for c in free if c.is_named(_RATING_NAME) and c.is_amount()]
    if selection.get("rating") == "auto" and rated:
        if len(named := [c for c in rated if c.is_named("rating")] or rated) > 1:
            cause = f"Any of the columns {_keys(named)} could be the rating."
            raise ReadError(cause, "Pass {rating}.", rating=[named[0].name, False])
        chosen["rating"] = named[0].position
    free = [c for c in free if c not in rated and c.position not in chosen.values()]
    if "rating" in chosen:  # Other numbers then describe the user or the item.
        free = [c for c in free if c.is_named(_WEIGHT_NAMES[0])]
    if selection["weight"] == "auto" and (weight := _guess_weight(free)):
        chosen["weight"] = weight.position
    return chosen


def choose_names(head: dict[str, list], selection: Selection) -> dict[str, str]:
    """The same by name, given each column's first values."""
    names = list(head)
    cells = (list(filter(None, map(as_text, head[name]))) for name in names)
    columns = list(map(Column, range(len(names)), names, cells))
    return {role: names[p] for role, p in choose_columns(columns, selection).items()}


def _keys(columns: list[Column]) -> str:
    return f"[{brief(*(c.name or c.position for c in columns), most=60)}]"


def _guess_ends(free: list[Column]) -> list[Column]:
    """Give the two ends, or nothing if another column has as good a claim."""
    is_wide = len(free) > 2
    free = [c for c in free if not (is_wide and c.mostly(_DATE.fullmatch))]
    names = [words(column.name or "") for column in free]
    if ends := named_ends(names):
        return [free[end] for end in ends]
    pair = [free[end] for end in paired_ends(names) or ()]
    if is_wide:
        free = [c for c in free if c.cells or c.position < 2]
        free = [c for c in free if not c.is_named(_NO_END_NAME)]
    if pair:
        if not pair[0].is_named(".+ [1a]") or pair[0].is_named(_NODE_NAME):
            return pair
        # "Address1" and "Address2" are numbered too, but describe another column.
        others = [c for c in free if c not in pair and not c.is_named(_ROW_NAME)]
        n_before = sum(c.position < pair[0].position for c in others)
        stands_alone = not n_before and all(c.mostly() for c in others)
        return pair if stands_alone or (n_before < 2 and Column.overlap(*pair)) else []
    if len(free) > 2 and free[0].is_named(_ROW_NAME):
        free = [] if free[0].name else free[1:]
    # A lone "Target" beside "Weight" is a file that has lost a column.
    if len(free) < 2 or any(c.is_named(f"{_WEIGHT_NAMES[0]}|rating") for c in free[:2]):
        return []
    if len(free) == 2:
        return free
    a, b, c = free[:3]
    # Between two columns of the same names may stand a kind of link, as in SIF.
    is_kind = len(set(b.cells)) <= min(len(b.cells) / 2, 20)
    if len(free) == 3 and is_kind and a.overlap(c) and not b.mostly():
        is_apart = not (b.overlap(a) or b.overlap(c))
        if is_apart and (not c.mostly() or set(b.cells) <= SIF_KINDS):
            return [a, c]
    # Or a code of one, or the first column may number the rows or be a clock.
    is_rating = len(set(c.cells) - set("012345")) <= 2
    is_code = 5 * len(set(b.cells)) <= len(set(c.cells)) or (is_kind and not b.mostly())
    is_triple = is_code and a.overlap(c) > max(0.2, a.overlap(b))
    is_clock = a.steps() and b.overlap(c) > a.overlap(b) + 0.2
    is_count = a.name and a.steps() == {1} and len(a.cells) > 2 and a.overlap(b) < 0.5
    has_time = a.is_time() != b.is_time() and c.mostly(str.isdigit)
    has_fractions = a.mostly(_FRACTION.fullmatch) or b.mostly(_FRACTION.fullmatch)
    has_rival = (is_triple or is_clock) and not is_rating
    if has_rival or is_count or has_time or has_fractions:
        return []
    are_alike = (a.mostly() and b.mostly()) or a.overlap(b)
    return [a, b] if are_alike or all(rest.is_amount() for rest in free[2:]) else []


def _guess_weight(columns: list[Column]) -> Column | None:
    numeric = [c for c in columns if c.is_amount() and not c.is_time()]
    for pattern in _WEIGHT_NAMES:
        candidates = columns if pattern in _WEIGHT_NAMES[:2] else numeric
        if len(named := [c for c in candidates if c.is_named(pattern)]) > 1:
            raise unclear_weight(named)
        if named:
            return named[0]
    # Only in front is a column with an empty name the index that pandas writes.
    ids = [c for c in numeric if c.is_named(_ROW_NAME) and (c.name or not c.position)]
    numeric = [c for c in numeric if c not in ids and not c.is_named(_NO_WEIGHT_NAME)]
    for column in numeric:
        are_years = all(re.fullmatch(r"(19|20)\d\d", cell) for cell in column.cells)
        is_clock = len(set(column.cells)) > 10 and column.steps()
        if len(numeric) > 1 or column.name is not None or are_years or is_clock:
            raise unclear_weight(numeric)
    return numeric[0] if numeric else None


def unclear_weight(columns: list[Column]) -> ReadError:
    key, cells = columns[0].name or columns[0].position, columns[0].cells
    cause = f"Column {brief(key)} could be a weight, a time or a code."
    if len(columns) > 1:
        cause = f"Any of the columns {_keys(columns)} could be the weight."
    elif text := [cell for cell in cells if not is_number(cell)]:
        cause = f"Column {brief(key)} looks like a weight, but holds {brief(text[0])}."
        return ReadError(cause, "Pass {weight} to leave it out.", weight=None)
    return ReadError(cause, "Pass {weight}.", weight=[key, None])
