"""Opening a path or an s3:// address so that a failure is a clear error, and a write happens whole or not at all."""

import os
import re
from contextlib import AbstractContextManager
from typing import BinaryIO, Protocol

from sortwell.errors import SortwellError, without_secrets
from sortwell.storage.disk import OnDisk
from sortwell.storage.s3 import OnS3

type Address = str | os.PathLike[str]
_SCHEME = re.compile(r"([A-Za-z][\w+]+)://")


class _Place(Protocol):
    def reading(self) -> BinaryIO: ...

    def has_content(self) -> bool: ...

    def check_writable(self) -> None: ...

    def writing(self) -> AbstractContextManager[BinaryIO]: ...


def _scheme(address: object) -> str | None:
    match = _SCHEME.match(address) if isinstance(address, str) else None
    return match[1].lower() if match else None


def is_database(source: object) -> bool:
    return _scheme(source) not in (None, "s3")


def _place(address: Address) -> _Place:
    if is_database(address):
        raise SortwellError(f"{without_secrets(str(address))} is not a file. Give a path or an s3:// address here.")
    return OnS3(str(address)) if _scheme(address) else OnDisk(address)


def reading(address: Address) -> BinaryIO:
    """The file, open for reading bytes."""
    return _place(address).reading()


def has_content(address: Address) -> bool:
    return _place(address).has_content()


def same(first: Address, second: Address) -> bool:
    """Whether two addresses lead to one file, through links and other spellings too."""
    return not (is_database(first) or is_database(second)) and _place(first) == _place(second)


def check_writable(address: Address) -> None:
    """Fail now, not after a long job, if nothing can be saved at this address."""
    _place(address).check_writable()


def writing(address: Address) -> AbstractContextManager[BinaryIO]:
    """A file that takes its name only once the block has ended without an error."""
    check_writable(address)
    return _place(address).writing()
