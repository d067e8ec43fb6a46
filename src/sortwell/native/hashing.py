"""64-bit keys, and an open-addressing table that numbers them.

Model files store these keys, so a change to `mix` or `hash_span` needs a new format version.
"""

from collections.abc import Sequence

import numpy as np

from sortwell.native.compiling import helper, kernel
from sortwell.native.matrix import Array, starts_of

_ODD = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)
_ONE = np.uint64(1)
_STRETCH = 1 << 16


@helper
def mix(key: np.uint64, more: np.uint64) -> np.uint64:
    """One key for an ordered pair of keys."""
    mixed = (key * _ODD + more + _ONE) * _ODD
    return mixed ^ (mixed >> _HALF)


@helper
def hash_span(seed: np.uint64, codes: Array, start: int, end: int) -> np.uint64:
    key = seed
    for at in range(start, end):
        key = (key + np.uint64(codes[at]) + _ONE) * _ODD
        key ^= key >> _HALF
    return key


@helper
def number_of(key: np.uint64, slots: Array, keys: Array, count: int, grow: bool) -> int:
    """The key's place in `keys`. A new key is put at `count` if `grow`, and is otherwise -1.

    `slots` has a power-of-two length and holds places counted from 1, so that zero is a free slot.
    """
    mask = np.uint64(len(slots) - 1)
    slot = key & mask
    while slots[slot]:
        place = slots[slot] - 1
        if keys[place] == key:
            return place  # type: ignore[no-any-return]
        slot = (slot + _ONE) & mask
    if not grow:
        return -1
    slots[slot], keys[count] = count + 1, key
    return count


@kernel
def _number_all(wanted: Array, slots: Array, keys: Array, count: int, grow: bool, places: Array) -> int:
    for at in range(len(wanted)):
        places[at] = number_of(wanted[at], slots, keys, count, grow)
        count += places[at] == count
    return count


@kernel
def _hash_all(seed: np.uint64, codes: Array, bounds: Array, keys: Array) -> None:
    for at in range(len(keys)):
        keys[at] = hash_span(seed, codes, bounds[at], bounds[at + 1])


def code_points(text: str) -> Array:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)


def spell(texts: Sequence[str]) -> tuple[Array, Array]:
    """The texts' code points laid end to end, and where each text starts."""
    return code_points("".join(texts)), starts_of(np.fromiter(map(len, texts), np.int64, len(texts)))


def keys_between(codes: Array, bounds: Array) -> Array:
    keys = np.empty(len(bounds) - 1, np.uint64)
    _hash_all(_ODD, codes, bounds, keys)
    return keys


def keys_of(texts: Sequence[str]) -> Array:
    return keys_between(*spell(texts))


def free_slots(capacity: int) -> Array:
    return np.zeros(1 << (3 * capacity // 2 + 1).bit_length(), np.int32)


class KeyTable:
    """Numbers keys in the order in which they first came."""

    def __init__(self, keys: Array | None = None) -> None:
        self.count = 0
        self.slots, self.store = free_slots(0), np.empty(0, np.uint64)
        if keys is not None:
            self._reserve(len(keys))
            self.number(keys, grow=True)

    @property
    def keys(self) -> Array:
        return self.store[: self.count]

    def _reserve(self, more: int) -> None:
        """Make room for this many new keys."""
        if self.count + more > len(self.store):
            known, capacity = self.keys, 2 * self.count + more
            self.count = 0
            self.slots = free_slots(capacity)
            self.store = np.empty(capacity, np.uint64)
            self.number(known, grow=True)

    def number(self, wanted: Array, grow: bool = False) -> Array:
        """Each key's number. One that is not in the table is added if `grow`, and is otherwise -1."""
        places = np.empty(len(wanted), np.int32)
        # Most keys of a long array are repeats, so room is made a stretch at a time.
        for start in range(0, len(wanted), _STRETCH):
            some = wanted[start : start + _STRETCH]
            if grow:
                self._reserve(len(some))
            self.count = _number_all(some, self.slots, self.store, self.count, grow, places[start:])
        return places
