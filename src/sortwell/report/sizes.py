"""The sizes of any number of classes, in a bounded space."""

from collections.abc import Mapping
from dataclasses import dataclass

_MOST_LISTED = 12
_FEW_ROWS = 5
_BANDS = {"1 row": 1, "2 to 4 rows": 2, "5 to 19 rows": _FEW_ROWS, "20 to 99 rows": 20, "100 rows or more": 100}


@dataclass(frozen=True)
class Sizes:
    classes: int
    rows: int
    largest: list[tuple[str, int]]
    bands: list[tuple[str, int]]
    """How many classes there are of each size. Empty when `largest` holds them all."""
    rare: list[str]
    """The classes with fewer than `few` rows, smallest first."""
    few: int = _FEW_ROWS

    @classmethod
    def of(cls, sizes: Mapping[str, int]) -> Sizes:
        ranked = sorted(sizes.items(), key=lambda pair: -pair[1])
        bands = dict.fromkeys(reversed(_BANDS), 0) if len(ranked) > _MOST_LISTED else {}
        for size in sizes.values() if bands else ():
            bands[next(band for band in bands if size >= _BANDS[band])] += 1
        rare = [label for label, size in reversed(ranked) if size < _FEW_ROWS]
        return cls(len(ranked), sum(sizes.values()), ranked[:_MOST_LISTED], list(bands.items()), rare)
