"""Turn a local file into lines of text, within the limits on its size."""

import bz2
import gzip
import lzma
import mmap
import re
import zipfile
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE, BOM_UTF32_BE, BOM_UTF32_LE
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ._errors import ReadError, brief, parsing

MAX_LINE, MAX_COLUMNS, HEAD_LINES = 1_000_000, 10_000, 2000
_ENCODING = "Pass its {encoding}. Western Excel writes cp1252."
_MARKS = {BOM_UTF32_LE: "utf-32", BOM_UTF32_BE: "utf-32", BOM_UTF8: "utf-8"}
_MARKS |= {BOM_UTF16_LE: "utf-16", BOM_UTF16_BE: "utf-16"}
_PACKERS = {rb"\x1f\x8b": gzip, rb"BZh\d(1AY&SY|\x17rE8P)": bz2, rb"\xfd7zXZ": lzma}


@dataclass(frozen=True)
class Lines:
    """UTF-8 bytes from the offset `start` on, where line `number` begins."""

    data: Any
    start: int = 0
    number: int = 1

    def end(self, size: int) -> int:
        """The offset after the line in which `size` more bytes end."""
        return self.data.find(b"\n", self.start + size) + 1 or len(self.data)

    def skip(self, n_lines: int) -> "Lines":
        while n_lines and self.start < len(self.data):
            self, n_lines = Lines(self.data, self.end(0), self.number + 1), n_lines - 1
        return self

    def text(self, end: int | None = None, errors: str = "strict") -> str:
        text = _decode(self.data[self.start : end], "utf-8", errors, self.number)
        return text.replace("\ufeff", "")

    def take(self, size: int) -> str:
        """Give whole lines, of at least `size` bytes if there are so many."""
        start, end = self.start, self.end(size)
        while end - start > MAX_LINE:
            start = self.data.rfind(b"\n", start, start + MAX_LINE + 1) + 1
            if not start:
                check_limit(end, MAX_LINE, "bytes in a line")
        return text if (text := self.text(end)).endswith("\n") else text + "\n"

    def head(self) -> list[str]:
        return self.take(1 << 19).split("\n", HEAD_LINES)[:-1]


def read_text(path: Path, encoding: str = "auto") -> Lines:
    data = _unpack(path)
    default = "utf-8" if encoding == "auto" else encoding
    encoding = next((e for m, e in _MARKS.items() if data[: len(m)] == m), default)
    return as_lines(data if encoding == "utf-8" else _decode(data, encoding).encode())


def as_lines(data: Any) -> Lines:
    if data.find(b"\r") >= 0:
        data = data[:].replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return Lines(data)


def _decode(data: Any, encoding: str, errors: str = "strict", line: int = 1) -> str:
    try:
        if (at := (text := str(data, encoding, errors)).find("\0")) < 0:
            return text
        before = text[:at]
    except UnicodeDecodeError as error:
        before = str(data[: error.start], encoding, "ignore")
    except (LookupError, UnicodeError):
        raise ReadError(f"{encoding!r} is no encoding of it.", _ENCODING) from None
    line += len(re.findall("\r\n?|\n", before))
    raise ReadError(f"Line {line} is not plain text in {encoding}.", _ENCODING)


def check_limit(size: int, limit: int, unit: str) -> None:
    if size > limit:
        raise ReadError(f"The file is past the limit of {limit:,} {unit}.")


def check_unpacked(path: Path, size: int) -> None:
    # Edge lists pack 3 to 20 times, though a small one may pack better.
    check_limit(size, max(32_000_000, 200 * path.stat().st_size), "unpacked bytes")


def _unpack(path: Path) -> Any:
    packed: Any = b""
    if path.stat().st_size:
        with path.open("rb") as file:  # Mapping it saves a copy.
            packed = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    streams = (v.open(path) for k, v in _PACKERS.items() if re.match(k, packed[:10]))
    stream, data = next(streams, None), bytearray()
    with parsing("an archive"):
        if packed[:4] == b"PK\x03\x04":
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
    return data
