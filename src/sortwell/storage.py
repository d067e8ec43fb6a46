"""Opening files so that a failure is a clear error, and a write happens whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from sortwell.errors import SortwellError

Address = str | os.PathLike[str]


def reading(address: Address) -> BinaryIO:
    """The file, open for reading bytes."""
    try:
        return Path(address).open("rb")
    except OSError as error:
        raise SortwellError(f"Cannot read {address}: {error.strerror}.") from error


def has_content(address: Address) -> bool:
    return Path(address).exists() and Path(address).stat().st_size > 0


def same(first: Address, second: Address) -> bool:
    """Whether two addresses lead to one file, through links and other spellings too."""
    a, b = Path(first), Path(second)
    return a.samefile(b) if a.exists() and b.exists() else a.resolve() == b.resolve()


def check_writable(address: Address) -> None:
    """Fail now, not after a long job, if nothing can be saved at this address."""
    path = Path(address)
    if path.is_dir():
        raise SortwellError(f"Cannot write {address}: it is a folder. Give the name of a file.")
    if not path.parent.is_dir():
        raise SortwellError(f"Cannot write {address}: the folder {path.parent} does not exist.")
    if not os.access(path.parent, os.W_OK):
        raise SortwellError(f"Cannot write {address}: the folder {path.parent} is read-only.")


@contextmanager
def writing(address: Address) -> Iterator[BinaryIO]:
    """A file that takes its name only once the block has ended without an error."""
    check_writable(address)
    path = Path(address).resolve()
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
