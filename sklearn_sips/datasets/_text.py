"""Turn a local file into lines of text, within the limits on its size."""

import bz2
import gzip
import lzma
import re
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from warnings import warn

import chardet

from ._errors import ReadError, ReadWarning, brief

MAX_LINE, MAX_COLUMNS, HEAD_LINES = 1_000_000, 10_000, 2000
# Offered more legacy encodings, chardet takes short Western files for them.
_CODECS = {"ascii", "utf-8", "utf-8-sig", "cp1252"}
_CODECS |= {"utf-16", "utf-16le", "utf-16be", "utf-32", "utf-32le", "utf-32be"}
_DAMAGE = EOFError, OSError, RuntimeError, lzma.LZMAError, zipfile.error, zlib.error
_PACKERS = {rb"\x1f\x8b": gzip, rb"BZh\d(1AY&SY|\x17rE8P)": bz2, rb"\xfd7zXZ": lzma}


@dataclass(frozen=True)
class Lines:
    """The part of a text from the offset `start`, where line `number` begins."""

    text: str
    start: int = 0
    number: int = 1

    def skip(self, n_lines: int) -> "Lines":
        start = self.start
        for _ in range(min(n_lines, len(self.text))):
            start = self.text.find("\n", start) + 1 or len(self.text)
        return Lines(self.text, start, self.number + n_lines)

    def take(self, size: int) -> str:
        """Give whole lines, of at least `size` characters if there are so many."""
        end = self.text.find("\n", self.start + size) + 1 or None
        text, start = self.text[self.start : end], 0
        while end := text.rfind("\n", start, start + MAX_LINE + 1) + 1:
            start = end
        check_limit(len(text) - start, MAX_LINE, "characters in a line")
        return text if text.endswith("\n") else text + "\n"

    def head(self) -> list[str]:
        return self.take(1 << 19).split("\n", HEAD_LINES)[:-1]

    def numbered(self) -> "enumerate[str]":
        return enumerate(self.take(len(self.text)).split("\n"), self.number)


def read_text(path: Path, encoding: str = "auto") -> Lines:
    data = _unpack(path)
    if encoding == "auto":
        found = chardet.detect(data, max_bytes=1 << 24, include_encodings=_CODECS)
        encoding = (found["encoding"] or "").replace("ascii", "utf-8")
        if encoding and not encoding.lower().startswith("utf"):
            advice = "If names look garbled, pass its {encoding}."
            warn(ReadWarning(f"The file is read as {encoding}.", advice), stacklevel=3)
    try:
        if not encoding or "\0" in (text := data.decode(encoding)):
            cause = "The file is not plain text. Unpack it, if it is an archive,"
            raise ReadError(cause, "or pass its {encoding}.")
    except UnicodeError:
        raise ReadError(f"The file is not {encoding}.", "Pass {encoding}.") from None
    text = text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
    return Lines(text.replace("\ufeff", ""))


def check_limit(size: int, limit: int, unit: str) -> None:
    if size > limit:
        raise ReadError(f"The file is past the limit of {limit:,} {unit}.")


def check_unpacked(path: Path, size: int) -> None:
    # Edge lists pack 3 to 20 times, though a small one may pack better.
    check_limit(size, max(32_000_000, 200 * path.stat().st_size), "unpacked bytes")


def _unpack(path: Path) -> bytes | bytearray:
    packed, data = path.read_bytes(), bytearray()
    stream: Any = next(
        (v.open(path) for k, v in _PACKERS.items() if re.match(k, packed)), None
    )
    try:
        if packed.startswith(b"PK\x03\x04"):
            with zipfile.ZipFile(path) as archive:
                clutter = re.compile(r"/$|\.DS_Store$|^__MACOSX/")
                names = [n for n in archive.namelist() if not clutter.search(n)]
                if len(names) != 1:
                    cause = f"The archive holds {len(names)} files: {brief(*names)}."
                    raise ReadError(cause, "Unpack it, or save a spreadsheet as xlsx.")
                stream = archive.open(names[0])
        if stream is None:
            return packed
        with stream:
            while chunk := stream.read(1 << 22):
                data += chunk
                check_unpacked(path, len(data))
    except _DAMAGE as error:
        raise ReadError(f"The file is damaged or cut short: {error}.") from error
    return data
