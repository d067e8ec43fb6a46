"""What delimited text and JSON Lines share: an encoding, a byte-order mark and perhaps gzip."""

import codecs
import gzip
import io
import zlib
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, BinaryIO, TextIO, cast

from sortwell import limits, storage
from sortwell.errors import TableError
from sortwell.options import ReadOptions
from sortwell.tables.table import Editor, Table

_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp874"),
    *("cp932", "cp949", "gb18030", "big5"),
)
_SAMPLE_BYTES = 1 << 16
_BOM = "\ufeff"


def compressing(file: BinaryIO, gzipped: bool) -> AbstractContextManager[BinaryIO]:
    """The file, behind gzip if asked. No name or time is stored, so equal tables give equal bytes."""
    if gzipped:
        return cast(BinaryIO, gzip.GzipFile("", "wb", compresslevel=6, fileobj=file, mtime=0))
    return nullcontext(file)


class _Bounded(io.RawIOBase):
    """Refuses an endless line, and a small file that unpacks without end."""

    def __init__(self, name: str, file: BinaryIO, packed: int | None) -> None:
        self._name, self._file, self.packed, self._done, self._line = name, file, packed, 0, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._file.read(min(len(buffer), 2**20))
        buffer[: len(data)] = data
        ended = b"\n" in data or b"\r" in data
        self._done = self._done + len(data)
        self._line = 0 if ended else self._line + len(data)
        if self._line > limits.LONGEST_LINE:
            raise TableError(f"{self._name} has a line of over {limits.LONGEST_LINE >> 20} MiB. Is it a table?")
        if self.packed is not None:
            limits.check_growth(self._name, self.packed, self._done)
        return len(data)


class TextFile(Table):
    """A table stored as text."""

    def __init__(self, address: storage.Address, options: ReadOptions) -> None:
        self.address = address
        self.name = str(address)
        self.options = options
        with self._bytes() as file:
            self.gzipped = file.raw.packed is not None  # type: ignore[attr-defined]
            """Whether `rewrite` compresses."""
            start = file.read(_SAMPLE_BYTES)
            self.encoding = self._codec(options.encoding or _detect_encoding(start, file), start)
        self._bom = _BOM if start.decode(self.encoding, "replace").startswith(_BOM) else ""
        self.facts = {"encoding": self.encoding + (" with a byte-order mark" if self._bom else "")}

    @abstractmethod
    def _rewritten(self, editor: Editor, drop: Sequence[str]) -> Iterator[str]:
        """The whole text of the edited file, piece by piece."""

    def rewrite(self, file: BinaryIO, editor: Editor, drop: Sequence[str] = ()) -> None:
        with compressing(file, self.gzipped) as out:
            out.write(self._bom.encode(self.encoding))
            for text in self._rewritten(editor, drop):
                try:
                    out.write(text.encode(self.encoding))
                except UnicodeEncodeError as error:
                    raise TableError(
                        f"{self.name} is in the encoding {self.encoding}, which cannot hold {text[error.start]!r}. "
                        "Save it as UTF-8 first, or give --out a name that ends in .xlsx."
                    ) from error

    @contextmanager
    def _text(self) -> Iterator[TextIO]:
        """The text after the byte-order mark, with its line ends as they are."""
        with self._bytes() as file, io.TextIOWrapper(file, self.encoding, newline="") as text:
            try:
                text.read(len(self._bom))
                yield text
            except UnicodeDecodeError as error:
                near = error.object[max(0, error.start - 30) : error.end + 10].decode(self.encoding, "replace")
                raise TableError(
                    f"{self.name} is not all in the encoding {self.encoding}: see {near!r}. "
                    "Name the right one with --encoding, or save the file as UTF-8."
                ) from error

    @contextmanager
    def _bytes(self) -> Iterator[BinaryIO]:
        with storage.reading(self.address) as file:
            gzipped = file.read(2) == b"\x1f\x8b"
            size = file.seek(0, io.SEEK_END)
            file.seek(0)
            try:
                source = cast(BinaryIO, gzip.GzipFile(fileobj=file)) if gzipped else file
                yield io.BufferedReader(_Bounded(self.name, source, size if gzipped else None), _SAMPLE_BYTES)
            except (gzip.BadGzipFile, EOFError, zlib.error) as error:
                raise TableError(f"{self.name} is damaged or cut short ({error}). Get a new copy of it.") from error

    def _not_text(self) -> TableError:
        return TableError(f"{self.name} does not hold text. Check its extension, or pass --encoding.")

    def _codec(self, encoding: str | None, start: bytes) -> str:
        """A codec that leaves the byte-order mark in the text, so that it is written back as it came."""
        if encoding is None:
            raise self._not_text()
        try:
            "".encode(encoding)
        except LookupError as error:
            raise TableError(f"There is no encoding {encoding!r}. Try --encoding utf-8, cp1252 or utf-16.") from error
        name = codecs.lookup(encoding).name.removesuffix("-sig")
        if name in ("utf-16", "utf-32"):
            return f"{name}-be" if start.startswith(_BOM.encode(f"{name}-be")) else f"{name}-le"
        return name


def _detect_encoding(start: bytes, rest: BinaryIO) -> str | None:
    """Only lines with bytes beyond ASCII tell encodings apart, so those are the sample, however late they come."""
    sample = start
    # UTF-16 is full of zero bytes and must be seen unbroken. A few are just padding from a fixed-width export.
    if start.count(0) <= len(start) / 100 and not start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        sample, block = b"", start + rest.readline()
        while block and len(sample) < _SAMPLE_BYTES:
            if not block.isascii():
                sample += b"".join(line for line in block.splitlines(keepends=True) if not line.isascii())
            block = rest.read(_SAMPLE_BYTES) + rest.readline(_SAMPLE_BYTES)
        if not sample:
            return "utf-8"
    import chardet

    return chardet.detect(sample, include_encodings=_ENCODINGS, compat_names=False)["encoding"]
