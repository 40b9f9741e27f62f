"""How a file's lines divide into comments and cells."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass

from ..graph import named_ends
from ._columns import NUMBER, is_number
from ._errors import ReadError
from ._text import Lines

WHITESPACE = " "
MARKERS = ("#", "%", "//")
_SET_OFF_COMMENT = r"(?:[#%]++|//++)(?: .*|[=*-]{3}.*|\t*$)"
_NUMBERS = re.compile(rf"\d+\s+\d+(?:\s+{NUMBER})*")


@dataclass(frozen=True)
class Dialect:
    """A separator, and a comment marker that may be "auto" or None."""

    sep: str
    comment: str | None = None
    has_decimal_point: bool = False

    @property
    def parser_sep(self) -> str:
        """The separator as one byte, which the fast parsers need."""
        return self.sep if len(self.sep.encode()) == 1 else "\x1f"

    def split(self, line: str, trim: bool = True) -> list[str]:
        """Return a line's stripped cells; if `trim`, without empty ones at the end."""
        line = line.replace("\t", " ").strip() if self.sep == WHITESPACE else line
        line = line.replace(self.sep, self.parser_sep)[: csv.field_size_limit()]
        reader = csv.reader([line], delimiter=self.parser_sep, skipinitialspace=True)
        cells = [cell.strip() for cell in next(reader, [])]
        while trim and cells and not cells[-1]:
            cells.pop()
        return cells

    def blank_comments(self, text: str, width: int = 2) -> str:
        """Remove comments but keep their line ends, and so the line numbers."""
        markers = MARKERS if self.comment == "auto" else (self.comment or "",)
        if not any(m and m[0] in text and m in text for m in markers):
            return text
        marker, sep = "|".join(map(re.escape, markers)), re.escape(self.sep)
        start, inline = f"(?:^|(?<={sep})) *+", r"^(?P<row>\d[-+\d \t,;|.eE]*)[ \t][#%]"
        if spaced := self.sep == WHITESPACE:
            tag = "#" if self.comment == "auto" else marker
            start, inline = r"(?<!\S)", rf"(?P<row>)[ \t]{tag}"

        def blank(match: re.Match[str]) -> str:
            if (line := match["line"]) and not is_comment(line, self.comment):
                # A row's first id may be a hashtag.
                is_row = len(self.split(line)) == width if spaced else self.sep in line
                return line if is_row else ""
            return match["quoted"] or match["row"] or ""

        quoted = f'(?P<quoted>{start}"(?:[^"]++|"")*+)'
        whole = f"^ *+(?P<line>(?:{marker}).*)"
        return re.sub(f"(?m){whole}|{quoted}|{inline} .*", blank, text)


def is_comment(line: str, comment: str | None) -> bool:
    """Tell whether the line is a comment whatever the rest of the file holds."""
    if comment == "auto":
        return re.fullmatch(_SET_OFF_COMMENT, line.strip()) is not None
    return comment is not None and line.lstrip().startswith(comment)


def content(lines: Lines, comment: str | None) -> Iterator[tuple[int, str]]:
    """Give the number and text of each line that is neither empty nor a comment."""
    numbered = enumerate(lines.take(len(lines.data)).split("\n"), lines.number)
    return ((n, s) for n, s in numbered if s.strip() and not is_comment(s, comment))


def guess_separator(head: list[str], comment: str | None) -> str:
    """Infer the separator from the first lines of a file."""
    lines = [line for line in head if line.strip() and not is_comment(line, comment)]
    # Separators within quotes, or beside another as padding, are no evidence.
    bare = [re.sub(r'"[^"]*"|(?<=[,;|])\t', "q", line).strip() for line in lines]
    shares = {sep: sum(sep in s for s in bare) for sep in ("\t", ";", "|", "::", ",")}
    found = [sep for sep, share in shares.items() if 2 * share > len(bare)]
    for sep in found:
        if sep in bare[0] and named_ends(Dialect(sep).split(lines[0])):
            return sep
    is_even = len({len(line.split()) for line in bare}) == 1
    is_spaced = is_even and any(" " in line or "\t\t" in line for line in bare)
    if not found or (is_spaced and all(map(_NUMBERS.fullmatch, bare))):
        return WHITESPACE
    if found == [","]:
        # Between spaces, commas may be the weights' decimal marks.
        rows = [line.split() for line in bare if "," in line]
        commas = ((p, c) for row in rows for p, c in enumerate(row) if "," in c)
        marks = (position > 1 and is_number(cell) for position, cell in commas)
        return WHITESPACE if all(marks) and len(set(map(len, rows))) == 1 else ","
    cells = [cell for line in bare for cell in line.split(found[0]) if "," in cell]
    are_values = all(is_number(cell.strip()) or ", " in cell for cell in cells)
    if found[0] == "\t" or len(found) == 1 or (found[1:] == [","] and are_values):
        return found[0]
    first, second = sorted(found, key=lambda sep: -shares[sep])[:2]
    if shares[second] < shares[first] == len(bare):  # Some row, such as the header.
        return first
    cause = f"Both {first!r} and {second!r} could separate the columns."
    raise ReadError(cause, "Pass {sep}.", sep=[first, second])
