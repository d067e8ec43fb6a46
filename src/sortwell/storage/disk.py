"""A file on this machine."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from sortwell.errors import SortwellError


def stamp(path: str) -> tuple[int, int, int] | None:
    """What changes when a file is written or replaced. None if there is no such file on this machine."""
    try:
        found = Path(path).stat()
    except OSError:
        return None
    return found.st_ino, found.st_mtime_ns, found.st_size


class OnDisk:
    def __init__(self, address: str | os.PathLike[str]) -> None:
        self._path = Path(address)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, OnDisk):
            return False
        a, b = self._path, other._path
        return a.samefile(b) if a.exists() and b.exists() else a.resolve() == b.resolve()

    def reading(self) -> BinaryIO:
        try:
            return self._path.open("rb")
        except OSError as error:
            raise SortwellError(f"Cannot read {self._path}: {error.strerror}.") from error

    def has_content(self) -> bool:
        return self._path.exists() and self._path.stat().st_size > 0

    def check_writable(self) -> None:
        path = self._path
        if path.is_dir():
            raise SortwellError(f"Cannot write {path}: it is a folder. Give the name of a file.")
        if not path.parent.is_dir():
            raise SortwellError(f"Cannot write {path}: the folder {path.parent} does not exist.")
        if not os.access(path.parent, os.W_OK):
            raise SortwellError(f"Cannot write {path}: the folder {path.parent} is read-only.")

    @contextmanager
    def writing(self) -> Iterator[BinaryIO]:
        path = self._path.resolve()
        draft = path.with_name(f".sortwell-{secrets.token_hex(6)}.part")
        try:
            with draft.open("xb") as file:
                with suppress(FileNotFoundError):
                    shutil.copymode(path, draft)
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
