"""A column of a few repeated values becomes one feature for each."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sortwell.features.part import Cells, Part, Reading, indicators
from sortwell.features.words import normalise
from sortwell.native.hashing import keys_of


def plain(cell: str) -> str:
    return " ".join(normalise(cell).split())


@dataclass(frozen=True)
class CategoryEncoder:
    values: list[str]
    """Without letter case or spare spaces. The empty value is a feature too, but is no evidence."""

    @classmethod
    def fit(cls, cells: list[str]) -> CategoryEncoder:
        return cls(sorted({plain(cell) for cell in set(cells)}))

    @property
    def width(self) -> int:
        return len(self.values)

    @cached_property
    def _places(self) -> dict[str, int]:
        return {value: place for place, value in enumerate(self.values)}

    def encode(self, cells: Cells) -> Part:
        distinct = {cell: at for at, cell in enumerate(dict.fromkeys(cells))}
        which = np.fromiter(map(distinct.__getitem__, cells), np.int64, len(cells))
        values = [plain(cell) for cell in distinct]
        places = np.array([self._places.get(value, -1) for value in values], np.int64)[which]
        evidence = (places >= 0) & (places != self._places.get("", -1))
        return indicators(places[:, None], self.width, evidence, keys_of(values)[which])

    def names(self) -> list[str]:
        return [value or "missing" for value in self.values]

    def read(self, cells: Cells) -> list[Reading]:
        return [Reading({}, cell.strip() or "missing") for cell in cells]
