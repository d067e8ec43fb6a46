"""Sizes far beyond real use. Input past one of them is refused at once, before it can use up time or memory."""

import zipfile

from sortwell.errors import SortwellError

MOST_COLUMNS = 100_000
MOST_CLASSES = 50_000
MOST_LEVELS = 1_000
LONGEST_LINE = 64 * 2**20
"""Bytes."""
_ALWAYS_FINE, _MOST_GROWTH = 256 * 2**20, 500
_MOST_UNPACKED = 8 * 2**30


def check_growth(name: object, packed: int, unpacked: int) -> None:
    if unpacked > max(_ALWAYS_FINE, _MOST_GROWTH * packed):
        raise SortwellError(f"{name} unpacks to over {_MOST_GROWTH} times its size, which no real table or model does.")


def check_zip(name: object, archive: zipfile.ZipFile) -> None:
    """For a zip that is held in memory once it is unpacked."""
    members = archive.infolist()
    unpacked = sum(member.file_size for member in members)
    check_growth(name, sum(member.compress_size for member in members), unpacked)
    if unpacked > _MOST_UNPACKED:
        raise SortwellError(f"{name} unpacks to {unpacked / 2**30:.1f} GiB, and the limit is {_MOST_UNPACKED >> 30}.")


def too_deep(value: object) -> bool:
    """For parsed JSON. Python reads deeper nesting than it can write again."""
    level = [value]
    for _ in range(MOST_LEVELS):
        inner = (each.values() if isinstance(each, dict) else each for each in level if isinstance(each, dict | list))
        if not (level := [part for parts in inner for part in parts]):
            return False
    return True
