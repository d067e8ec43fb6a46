"""What a job gives back: its JSON keys as attributes, and rows as `.table`."""

from dataclasses import field, fields
from typing import Any


def hidden(default: Any = None) -> Any:
    """A field that is for programs only, and stays out of the JSON."""
    return field(default=default, repr=False, compare=False, metadata={"hidden": True})


class Result:
    """The base of dataclasses that a command can print with `--json`."""

    def to_json(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self) if not each.metadata.get("hidden")}  # type: ignore[arg-type]
