"""Users' text, made safe for a terminal, a file or a figure."""

import re

# Control characters but tab and line feed, and what XML or UTF-8 cannot hold.
_UNSAFE = r"\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff"
_IN_FILES = re.compile(f"[{_UNSAFE}]")
# A terminal also obeys line breaks and bidirectional overrides.
_ON_SCREEN = re.compile(rf"[{_UNSAFE}\t\n\u2028-\u202e\u2066-\u2069]")


def as_cell(text: str, *, in_file: bool, quote: bool) -> str:
    """Escape control characters and, if `quote`, what starts like a formula."""
    is_formula = quote and text.lstrip().startswith(tuple("=+-@"))
    return "'" * is_formula + printable(text, in_file=in_file)


def printable(text: object, *, in_file: bool = False) -> str:
    """Escape the characters that could steer a terminal or break a file."""
    unsafe = _IN_FILES if in_file else _ON_SCREEN
    return unsafe.sub(lambda match: ascii(match[0])[1:-1], str(text))
