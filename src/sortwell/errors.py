"""The errors that mean the user's input is at fault. Each message says what happened and what to do next."""

import difflib
import re
from collections.abc import Sequence

_PASSWORD_IN_URL = re.compile(r"(://[^:/]*:).*@")
_PASSWORD_IN_QUERY = re.compile(r"([?&]\w*(?:password|passwd|pwd)=)[^&\s]*", re.IGNORECASE)


def without_secrets(text: str) -> str:
    """With the password of any URL in it hidden."""
    return _PASSWORD_IN_URL.sub(r"\1***@", _PASSWORD_IN_QUERY.sub(r"\1***", text))


class SortwellError(ValueError):
    """The input cannot be used as it is. Nothing was changed."""


class TableError(SortwellError):
    """A table cannot be read or written, or can be read in more than one way."""


class ColumnError(SortwellError):
    """A column is missing, or is not fit for the part it was given."""


class ModelFileError(SortwellError):
    """A file is not a model, is damaged, or comes from a newer sortwell."""


class DatabaseError(SortwellError):
    """A database cannot be reached, lacks what was named, or refuses."""


class DatabaseInterrupted(OSError):
    """A lock or a broken connection stopped the work. The input is not at fault, and trying again may help."""


def packages_for(extra: str | None) -> list[str]:
    """The requirements of an extra, or those that sortwell always has."""
    from importlib.metadata import distributions

    lines = sorted(
        {line.replace('"', "'") for found in distributions(name="sortwell") for line in found.requires or ()}
    )
    if extra is None:
        return [line for line in lines if "extra ==" not in line]
    return [line.partition(";")[0] for line in lines if f"extra == '{extra}'" in line]


def install_hint(extra: str) -> str:
    """It names the extra's packages, since only the user knows where sortwell itself came from."""
    packages = (f'"{package}"' for package in packages_for(extra))
    return f"Install the {extra} extra: pip install {' '.join(packages)}"


def choices(wanted: str, known: Sequence[str], most: int = 12) -> str:
    """The end of a "no such name" message: the nearest known name, then the others."""
    folded = {name.casefold(): name for name in known}
    nearest = difflib.get_close_matches(wanted.casefold(), folded, n=1)
    hint = f"Did you mean {folded[nearest[0]]!r}? " if nearest else ""
    more = f" and {len(known) - most} more" if len(known) > most else ""
    return f"{hint}The choices are: {', '.join(known[:most])}{more}."
