"""A design of classes as a JSON file, with which new rows get the same classes."""

import json
from dataclasses import asdict, dataclass
from typing import Any, Self

from sortwell import storage
from sortwell.errors import SortwellError

_FORMAT, _VERSION = "sortwell scheme", 1


@dataclass(frozen=True)
class Scheme:
    columns: list[str]
    """What the classes come from."""
    labels: list[str]

    @classmethod
    def kind(cls) -> str:
        return cls.__name__.lower()

    def save(self, address: storage.Address) -> None:
        document = {"format": _FORMAT, "version": _VERSION, "kind": self.kind(), **asdict(self)}
        with storage.writing(address) as file:
            file.write(json.dumps(document, ensure_ascii=False, indent=1).encode())

    @classmethod
    def saved(cls, address: storage.Address | None, count: object = None) -> Self | None:
        """None if there is no such file yet. One that is there is used, and never replaced."""
        if address is None:
            return None
        if not storage.has_content(address):
            storage.check_writable(address)
            return None
        advice = "To design new classes, delete it or choose another name."
        with storage.reading(address) as file:
            try:
                document: dict[str, Any] = json.load(file)
                if (document.pop("format"), document.pop("kind")) != (_FORMAT, cls.kind()):
                    raise ValueError
                newer = document.pop("version") > _VERSION
                scheme = None if newer else cls(**document)
            except ValueError, LookupError, TypeError, AttributeError, RecursionError:
                raise SortwellError(f"{address} exists, and is no scheme of `classes {cls.kind()}`. {advice}") from None
        if scheme is None:
            raise SortwellError(f"{address} needs a newer sortwell.")
        if isinstance(count, int) and count != len(scheme.labels):
            raise SortwellError(f"{address} holds {len(scheme.labels)} classes, not {count}. {advice}")
        return scheme


def check_count(count: int, distinct: int, what: str) -> None:
    if count < 2:
        raise SortwellError(f"--count takes a whole number from 2 up, not {count}.")
    if count > distinct:
        advice = " Ask for fewer with --count." * (distinct > 1)
        raise SortwellError(f"{count:,} classes cannot be made from {distinct:,} {what}.{advice}")


def size_cap(total: int, count: int, imbalance: float) -> int:
    """The most that one of `count` classes may hold."""
    if not 0 <= imbalance <= 1:
        raise SortwellError(f"--imbalance takes a share from 0 to 1, such as 0.05, not {imbalance}.")
    return max(-(-total // count), int((1 + imbalance) * total / count))
