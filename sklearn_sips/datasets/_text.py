"""Turn a local file into blocks of text: compression, encoding and line ends."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# Larger blocks fall out of the processor's cache; smaller ones multiply the overhead.
_BLOCK_SIZE = 1 << 19
_HEAD_LINES = 2000

# The UTF-32 marks come first because one of them starts with a UTF-16 mark.
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}

# Almost any bytes decode as cp1252, so look for what Western text does not hold: a
# run of non-ASCII characters, a symbol or accented capital within a word, or UTF-8.
_MOJIBAKE = re.compile(
    r"[^\x00-\x7f\xa0]{3}|[a-z][À-ÖØ-ÞŒŠŽŸ]|[A-Za-z][¡-³µ¶¸-¿ƒ†‡ˆ‰‹›˜Ÿ][a-z]|[ÂÃ][¡-¿]"
)


@dataclass(frozen=True)
class TextFile:
    """A possibly compressed text file, which can be read more than once."""

    path: Path
    encoding: str
    encoding_is_guess: bool = False
    skiprows: int = 0

    def blocks(self) -> Generator[tuple[int, str], None, None]:
        """Yield runs of whole lines, each with the number of its first line."""
        with (
            _open_binary(self.path) as binary,
            io.TextIOWrapper(binary, encoding=self.encoding) as stream,
        ):
            for _ in range(self.skiprows):
                if not stream.readline():
                    return
            line = self.skiprows + 1
            while text := stream.read(_BLOCK_SIZE):
                text = (text + stream.readline()).replace("\ufeff", "")
                self._check_text(text, line)
                yield line, text if text.endswith("\n") else text + "\n"
                line += text.count("\n")

    def lines(self) -> Iterator[tuple[int, str]]:
        """Yield each line with its number."""
        for first, text in self.blocks():
            yield from enumerate(text[:-1].split("\n"), first)

    def head(self) -> list[str]:
        """Return the first lines, from which the layout is inferred."""
        with closing(self.blocks()) as blocks:
            _, text = next(blocks, (0, ""))
        return text.split("\n", _HEAD_LINES)[:-1]

    def _check_text(self, text: str, first_line: int) -> None:
        if "\0" in text:
            line = first_line + text.count("\n", 0, text.index("\0"))
            raise ValueError(
                f"Line {line} holds a NUL character, so this is not plain text. "
                "Save it as CSV, or pass encoding='utf-16-le' if that is what it is."
            )
        guessed_cp1252 = self.encoding_is_guess and self.encoding == "cp1252"
        if guessed_cp1252 and (match := _MOJIBAKE.search(text)):
            line = first_line + text.count("\n", 0, match.start())
            raise ValueError(
                f"The file is not UTF-8, and line {line} does not look like cp1252 "
                f"({match[0]!r}). Pass its encoding, such as encoding='cp1251'."
            )


def guess_encodings(path: Path) -> list[str]:
    """Return the encodings to try, in order."""
    with _open_binary(path) as binary:
        start = binary.read(1024)
    if start[257:263] in (b"ustar\0", b"ustar "):
        raise ValueError("The file is a tar archive. Unpack the edge list first.")
    for mark, encoding in _BYTE_ORDER_MARKS.items():
        if start.startswith(mark):
            return [encoding]
    even, odd = start[::2].count(0), start[1::2].count(0)
    if abs(even - odd) > len(start) / 8:
        return ["utf-16-be" if even > odd else "utf-16-le"]
    return ["utf-8"] if start.startswith(codecs.BOM_UTF8) else ["utf-8", "cp1252"]


@contextmanager
def _open_binary(path: Path) -> Iterator[Any]:
    """Open the file, decompressing it as its first bytes say."""
    with ExitStack() as stack:
        stream: Any = stack.enter_context(path.open("rb"))
        magic = stream.read(10)
        stream.seek(0)
        try:
            if magic.startswith(b"\x1f\x8b"):
                stream = stack.enter_context(gzip.open(stream))
            elif re.match(rb"BZh\d(1AY&SY|\x17rE8P\x90)", magic):
                stream = stack.enter_context(bz2.open(stream))
            elif magic.startswith(b"\xfd7zXZ"):
                stream = stack.enter_context(lzma.open(stream))
            elif magic.startswith(b"PK\x03\x04"):
                archive = stack.enter_context(zipfile.ZipFile(stream))
                stream = stack.enter_context(archive.open(_only_member(archive)))
            yield stream
        except (
            EOFError,
            OSError,
            lzma.LZMAError,
            zipfile.BadZipFile,
            zlib.error,
        ) as error:
            raise ValueError(f"The file is damaged or cut short: {error}.") from error


def _only_member(archive: zipfile.ZipFile) -> str:
    names = [
        name
        for name in archive.namelist()
        if not name.endswith(("/", ".DS_Store")) and not name.startswith("__MACOSX/")
    ]
    if "[Content_Types].xml" in names or "mimetype" in names:
        raise ValueError("The file is a spreadsheet workbook. Save the sheet as CSV.")
    if len(names) != 1:
        raise ValueError(
            f"The zip archive holds {len(names)} files, {names[:5]}, instead of one. "
            "Unpack the edge list first."
        )
    return names[0]
