"""The small codes that mRMR counts: a few values as they are, other numbers by bucket, words by presence."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from sortwell.features.categories import CategoryEncoder
from sortwell.features.columns import Column
from sortwell.features.measures import MeasuredText
from sortwell.features.mrmr import Block
from sortwell.features.part import Cells, Part
from sortwell.features.text import TextEncoder
from sortwell.features.views import Origin
from sortwell.native import Array, Matrix, in_parallel, kernel

_FEW, _MOST_BUCKETS, _MOST_CATEGORIES = 16, 10, 64
_DENSE_AT_ONCE, _SPARSE_AT_ONCE = 256, 4_096


@kernel
def _few_values(numbers: Array, found: Array, counts: Array) -> None:
    """Each feature's distinct values, in no order, as far as `found` has room."""
    for feature in range(len(numbers)):
        count, own = 0, found[feature]
        for value in numbers[feature]:
            seen = value != value
            for at in range(count):
                seen |= own[at] == value
            if not seen:
                own[count] = value
                count += 1
                if count == len(own):
                    break
        counts[feature] = count


def edges_of(numbers: Array) -> Array:
    """For each row of numbers, the lowest value of every code but the first; then infinity."""
    found = np.full((len(numbers), _FEW + 1), np.inf)
    counts = np.empty(len(numbers), np.int64)
    _few_values(numbers, found, counts)
    edges = np.sort(found)[:, 1:_FEW]
    if len(many := np.flatnonzero(counts > _FEW)):
        ordered = np.sort(numbers[many])
        buckets = int(np.clip(numbers.shape[1] ** (1 / 3), 3, _MOST_BUCKETS))
        present = (ordered == ordered).sum(axis=1)
        cuts = np.take_along_axis(ordered, np.arange(1, buckets) * present[:, None] // buckets, 1)
        # A value that fills many buckets, as 0 often does, gets a code of its own.
        again = cuts == np.column_stack([ordered[:, 0], cuts[:, :-1]])
        edges[many] = np.inf
        edges[many, : buckets - 1] = np.sort(np.where(again, np.nextafter(cuts, np.inf), cuts))
    return np.ascontiguousarray(edges)


@kernel
def _code(numbers: Array, edges: Array, codes: Array) -> None:
    """A gap gets the code after the last. `codes` starts at 0."""
    for feature in range(len(numbers)):
        values, own = numbers[feature], codes[feature]
        gap = 1
        for edge in edges[feature]:
            if edge < np.inf:
                gap += 1
                for row in range(len(own)):
                    own[row] += values[row] >= edge
        for row in range(len(own)):
            own[row] = gap if values[row] != values[row] else own[row]


def dense_blocks(numbers: Array, edges: Array | None = None) -> list[Block]:
    """From `[feature, row]`."""

    def block(first: int) -> Block:
        some = np.ascontiguousarray(numbers[first : first + _DENSE_AT_ONCE], float)
        own = edges_of(some) if edges is None else edges[first : first + _DENSE_AT_ONCE]
        _code(some, own, codes := np.zeros(some.shape, np.uint8))
        return Block(codes, int(np.isfinite(own).sum(axis=1).max()) + 2)

    return in_parallel(block, range(0, len(numbers), _DENSE_AT_ONCE))


def sparse_blocks(by_feature: Matrix, levels: int = 2) -> list[Block]:
    firsts = range(0, by_feature.height, _SPARSE_AT_ONCE)
    return [
        Block(by_feature.take(np.arange(at, min(at + _SPARSE_AT_ONCE, by_feature.height))), levels) for at in firsts
    ]


def coded_sparse(by_feature: Matrix) -> list[Block]:
    """A feature with a few values keeps them apart. Any other is absent, low or high."""
    by_feature = by_feature.where(by_feature.values != 0)
    owners, values = by_feature.owners(), by_feature.values
    order, firsts = np.lexsort((values, owners)), by_feature.starts[owners]
    changes = np.cumsum(
        np.append(True, (values[order][1:] != values[order][:-1]) & (values[order][:-1] == values[order][:-1]))[
            : len(values)
        ]
    )
    ranks, lasts = changes - changes[firsts], by_feature.starts[owners + 1] - 1
    codes = np.empty(len(values), np.float32)
    codes[order] = 1 + np.where(ranks[lasts] < _FEW - 1, ranks, ranks > ranks[(firsts + lasts) // 2])
    return sparse_blocks(
        Matrix(by_feature.starts, by_feature.columns, codes, by_feature.width), int(codes.max(initial=0)) + 1
    )


@dataclass(frozen=True)
class Coder:
    """A number, date or category is one feature, and so is each word and phrase of a text."""

    columns: Sequence[Column]
    numbers: list[int]
    edges: Array
    categories: dict[int, Array]
    """For each such column, the code of every value, then that of a new one."""
    terms: dict[int, Array]

    @classmethod
    def fit(cls, columns: Sequence[Column], cells: Mapping[str, Cells], parts: Sequence[Part]) -> Coder:
        numbers = [at for at, column in enumerate(columns) if column.kind in ("number", "date")]
        categories, terms = {}, {}
        for at, (column, part) in enumerate(zip(columns, parts, strict=True)):
            if isinstance(encoder := column.encoder, CategoryEncoder):
                ranks = np.argsort(np.argsort(-part.matrix.column_sizes(), kind="stable"))
                categories[at] = np.minimum(np.append(ranks, len(ranks)), _MOST_CATEGORIES).astype(np.uint8)
            elif isinstance(encoder, TextEncoder | MeasuredText):
                terms[at] = np.flatnonzero(
                    np.array(list(map(bool, encoder.names()))) & (part.matrix.column_sizes() > 1)
                )
        edges = edges_of(
            np.array([cells[columns[at].name] for at in numbers], float).reshape(len(numbers), parts[0].matrix.height)
        )
        return cls(columns, numbers, edges, categories, terms)

    def origins(self, features: Sequence[int]) -> list[Origin]:
        every = [Origin((at,)) for at in (*self.numbers, *self.categories)]
        starts = np.cumsum([len(every), *map(len, self.terms.values())])
        found = []
        for feature in features:
            if (text := int(starts.searchsorted(feature, "right")) - 1) < 0:
                found.append(every[feature])
            else:
                column = list(self.terms)[text]
                found.append(Origin((column,), int(self.terms[column][feature - starts[text]])))
        return found

    def blocks(
        self, cells: Mapping[str, Cells], parts: Mapping[int, Part] | Sequence[Part], rows: Array
    ) -> list[Block]:
        """`parts` must hold those of the category and text columns."""
        numbers = np.array([np.asarray(cells[self.columns[at].name])[rows] for at in self.numbers])
        blocks = dense_blocks(numbers, self.edges)
        for at, codes in self.categories.items():
            known, places = parts[at].matrix, np.full(parts[at].matrix.height, -1)
            places[known.owners()] = known.columns
            blocks.append(Block(codes[places[rows]][None], int(codes.max()) + 1))
        for at, terms in self.terms.items():
            blocks += sparse_blocks(Matrix.of_scipy(parts[at].matrix.take(rows).select(terms).scipy().T.tocsr() > 0))
        return blocks
