"""Check the edges that were read for signs that the file was misread."""

import re
from warnings import warn

import pandas as pd

from ._columns import PLACEHOLDERS, is_number
from ._dialect import MARKERS
from ._errors import ReadError, brief


def check_no_commented_edges(source: pd.Series, target: pd.Series) -> None:
    """Refuse rows such as "#1,2" unless the file shows that "#" belongs to ids."""
    # Every marker sorts before the digits.
    if isinstance(source.iloc[0], str) and (source < "0").any():
        is_marked = source.str.startswith(MARKERS)
        marked, rest = source[is_marked], {*source[~is_marked], *target[~is_marked]}
        if marked.empty or not rest or any(name.startswith(MARKERS) for name in rest):
            return
        if "".join(rest).isdecimal() or rest.issuperset(marked.str.lstrip("#%/")):
            marker = next(filter(marked.iloc[0].startswith, MARKERS))
            cause = f"The line of {brief(marked.iloc[0])} could be a comment."
            raise ReadError(cause, "Pass {comment}.", comment=[marker, None])


def check_no_size_line(edges: pd.DataFrame) -> None:
    """Refuse a first row that reads as a matrix's rows, columns and entries."""
    if "weight" in edges and edges.at[0, "weight"] == len(edges) - 1 > 3:
        ends = edges[["source", "target"]]
        if ends["source"].dtype.kind == "i" and (ends.iloc[0] == ends.max()).all():
            cause = "The first row could be the size of a matrix or an edge."
            raise ReadError(cause, "Pass {skiprows} or {header}.", header=False)


def check_odd_ids(*ends: pd.Series) -> None:
    """Name ids such as "n/a" or "1E+03", which keep the others from being integers."""
    sample = [name for end in ends for name in end.iloc[:1000] if isinstance(name, str)]
    n_words = sum(not is_number(s) and s.lower() not in PLACEHOLDERS for s in sample)
    has_integers = any(re.search(r"^\d+$|[eE]\+", name) for name in sample)
    if not has_integers or 10 * n_words > len(sample):
        return
    for plain, pointed in (ends, ends[::-1]):
        if pointed.str.endswith(".0").all() and plain.str.isdecimal().all():
            for name in plain[(plain + ".0").isin(pointed)]:
                cause = f"One column has the id {name:.40} and the other {name:.40}.0."
                raise ReadError(cause, "Save both columns as integers.")
    cells = pd.concat(ends)
    if odd := cells[~cells.str.fullmatch("-?[0-9]+")].unique().tolist():
        warn(
            f"All ids are text, as these are no integers: {brief(*odd)}.", stacklevel=3
        )
