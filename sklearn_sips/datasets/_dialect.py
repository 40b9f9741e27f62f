"""How a file's lines divide into comments and cells."""

import csv
import re
from dataclasses import dataclass

from ._columns import is_number, named_ends

WHITESPACE = " "
COMMENT_MARKERS = ("#", "%", "//")

_DELIMITERS = ("\t", ";", "|", "::", ",")
_QUOTED = re.compile(r'"[^"]*"')
_SET_OFF_COMMENT = r"(?:[#%]+|//+)(?: .*|[=*-]{3}.*)?"
_NUMBERS_THEN_COMMENT = re.compile(r"^(\d[\d \t,;|.eE+-]*)[ \t][#%] .*", re.MULTILINE)


@dataclass(frozen=True)
class Dialect:
    """A separator, and a comment marker that may be "auto" or None."""

    sep: str
    comment: str | None

    @property
    def parser_sep(self) -> str:
        """The separator as one character, which the fast parsers need."""
        return self.sep if len(self.sep) == 1 else "\x1f"

    def split(self, line: str) -> list[str]:
        """Return the cells of one line, stripped and without empty ones at the end."""
        if self.sep == WHITESPACE:
            line = line.replace("\t", " ").strip()
        line = line.replace(self.sep, self.parser_sep)[: csv.field_size_limit()]
        reader = csv.reader([line], delimiter=self.parser_sep, skipinitialspace=True)
        cells = [cell.strip() for cell in next(reader, [])]
        while cells and not cells[-1]:
            cells.pop()
        return cells

    def blank_comments(self, text: str, width: int = 2) -> str:
        """Remove comments but keep their line ends, and so the line numbers."""
        if self.comment is None:
            return text
        markers = COMMENT_MARKERS if self.comment == "auto" else (self.comment,)
        if not any(marker in text for marker in markers):
            return text
        marker = "(?:" + "|".join(map(re.escape, markers)) + ")"
        text = re.sub(
            rf"(?m)^ *{marker}.*",
            lambda line: "" if self._is_comment(line[0], width) else line[0],
            text,
        )
        if self.sep == WHITESPACE:
            inline = "#" if self.comment == "auto" else marker
            return re.sub(rf'(?m)[ \t]{inline} [^"\n]*$', "", text)
        return _NUMBERS_THEN_COMMENT.sub(r"\1", text)

    def _is_comment(self, line: str, width: int) -> bool:
        """Tell a comment from a row whose first id is a hashtag."""
        if is_plain_comment(line, self.comment):
            return True
        if self.sep == WHITESPACE:
            return len(self.split(line)) != width
        return self.sep not in line


def is_plain_comment(line: str, comment: str | None) -> bool:
    """Tell whether the line is a comment whatever the rest of the file holds."""
    if comment == "auto":
        return re.fullmatch(_SET_OFF_COMMENT, line.strip()) is not None
    return comment is not None and line.lstrip().startswith(comment)


def guess_separator(head: list[str], comment: str | None) -> str:
    """Infer the separator from the first lines of a file."""
    lines = [
        line for line in head if line.strip() and not is_plain_comment(line, comment)
    ]
    # Separators within quotes, or beside another as padding, are no evidence.
    bare = [_QUOTED.sub("q", line).strip() for line in lines]
    bare = [re.sub(r"([,;|])\t", r"\1", line) for line in bare]
    shares = {sep: sum(sep in line for line in bare) for sep in _DELIMITERS}
    found = [sep for sep in _DELIMITERS if 2 * shares[sep] > len(bare)]

    for sep in _DELIMITERS:
        split = Dialect(sep, comment).split
        if lines and sep in bare[0] and named_ends(split(lines[0])) and sep in found:
            return sep
    if not found or _is_aligned_numbers(bare):
        return WHITESPACE
    if found == [","]:
        spaced = [line.split() for line in bare if "," in line]
        return WHITESPACE if _commas_are_in_weights(spaced) else ","
    if found[0] == "\t" or len(found) == 1:
        return found[0]

    first, second = sorted(found, key=lambda sep: -shares[sep])[:2]
    if shares[second] < 0.9 * shares[first]:
        return first
    if found[1:] == [","]:
        cells = [cell for line in bare for cell in line.split(found[0]) if "," in cell]
        if all(is_number(cell.strip()) or ", " in cell for cell in cells):
            return found[0]
    raise ValueError(
        f"Both {first!r} and {second!r} could separate the columns. "
        f"Pass sep={first!r} or sep={second!r}."
    )


def _is_aligned_numbers(lines: list[str]) -> bool:
    """Tell whether the lines are numbers, set apart by a mix of spaces and tabs."""
    rows = [line.split() for line in lines]
    return (
        len({len(row) for row in rows}) == 1
        and len(rows[0]) > 1
        and any(" " in line or "\t\t" in line for line in lines)
        and all(cell.isdigit() for row in rows for cell in row[:2])
        and all(is_number(cell) for row in rows for cell in row[2:])
    )


def _commas_are_in_weights(rows: list[list[str]]) -> bool:
    return len({len(row) for row in rows}) == 1 and all(
        position >= 2 and is_number(cell)
        for row in rows
        for position, cell in enumerate(row)
        if "," in cell
    )
