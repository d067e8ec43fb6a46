"""Choosing the nodes of a hierarchy that make the most even classes.

A row belongs to its nearest chosen ancestor. Greedy splits give a first choice, which simulated annealing improves by
splitting off some nodes while it merges others into their parents.
"""

from dataclasses import dataclass

import numpy as np

from sortwell.classes.hierarchy import ROOT, Hierarchy, spellings
from sortwell.classes.schemes import Scheme, check_count
from sortwell.errors import SortwellError
from sortwell.native import Array, in_parallel, kernel
from sortwell.native.compiling import helper
from sortwell.native.hashing import mix

type Forest = tuple[Array, Array, Array]
"""Each node's parent, whether it is chosen, and the rows at or under it that no chosen node further down takes."""
type Goal = tuple[float, float, float]
"""The best size, the least and the most."""
_HEATS = 0.0, 0.1
_MOVES_A_CLASS, _LEAST_MOVES, _MOST_MOVES = 30_000, 200_000, 8_000_000
_OUTSIDE = 20.0


@helper
def _cost(size: int, goal: Goal) -> float:
    best, least, most = goal
    outside = max(least - size, size - most, 0.0) / best
    return ((size / best - 1) ** 2 + _OUTSIDE * (outside**2 + 0.1 * (outside > 0))) * (size > 0)


@helper
def _toggle(node: int, forest: Forest, goal: Goal) -> tuple[float, int]:
    """Split a node off, or merge it back. Gives the change in cost, and in the count of classes that have rows."""
    parents, chosen, rest = forest
    sign, above = (-1 if chosen[node] else 1), parents[node]
    chosen[node] = not chosen[node]
    while not chosen[above]:
        rest[above] -= sign * rest[node]
        above = parents[above]
    before = rest[above]
    rest[above] -= sign * rest[node]
    change = sign * _cost(rest[node], goal) + _cost(rest[above], goal) - _cost(before, goal)
    return change, sign * int(rest[node] > 0) + int(rest[above] > 0) - int(before > 0)


@kernel
def _split(nodes: Array, gains: Array, wanted: int, forest: Forest, goal: Goal) -> int:
    """Split off up to `wanted` of these nodes, skipping those whose gain an earlier split has spoilt."""
    parents, chosen, rest = forest
    for at, node in enumerate(nodes):
        above = parents[node]
        while not chosen[above]:
            above = parents[above]
        if wanted and rest[node] * (rest[above] - rest[node]) >= gains[at]:
            wanted -= _toggle(node, forest, goal)[1]
    return wanted


@kernel
def _anneal(
    nodes: Array, count: int, forest: Forest, goal: Goal, rules: tuple[bool, float, int], seed: np.uint64, picks: Array
) -> float:
    """`nodes` may be toggled, and the first `count` of them are chosen. Gives the change in cost."""
    fixed, heat, moves = rules
    total = 0.0
    for move in range(moves):
        seed = mix(seed, np.uint64(move))
        shape, change, more, toggled = seed & np.uint64(7), 0.0, 0, 0
        # Mostly one merge and one split. A class that empties or comes back needs a third change, or only one.
        for turn in range(1 if shape < 2 else 3 if shape < 4 else 2):
            seed = mix(seed, np.uint64(turn))
            merges = turn == 0 if shape > 1 and turn < 2 else bool(shape & np.uint64(1))
            span = count if merges else len(nodes) - count
            if span:
                at = np.int64(seed >> np.uint64(16)) % span + (0 if merges else count)
                count += -1 if merges else 1
                edge = count if merges else count - 1
                nodes[at], nodes[edge] = nodes[edge], nodes[at]
                picks[toggled], toggled = at if merges else -1 - at, toggled + 1
                cost, classes = _toggle(nodes[edge], forest, goal)
                change, more = change + cost, more + classes
        chance = ((mix(seed, seed) >> np.uint64(11)) + 1) / 2.0**53
        if not (fixed and more) and change <= -heat * (1 - move / moves) ** 3 * np.log(chance):
            total += change
            continue
        for pick in picks[:toggled][::-1]:
            at, edge = (pick, count) if pick >= 0 else (-1 - pick, count - 1)
            _toggle(nodes[edge], forest, goal)
            nodes[at], nodes[edge] = nodes[edge], nodes[at]
            count += 1 if pick >= 0 else -1
    return total


def _choose(hierarchy: Hierarchy, rows: Array, count: int, goal: Goal, fixed: bool, seed: int) -> Array:
    parents, chosen, rest = forest = hierarchy.parents, hierarchy.parents == ROOT, rows.copy()
    for depth in range(hierarchy.depths.max(), 1, -1):
        np.add.at(rest, parents[at := np.flatnonzero(hierarchy.depths == depth)], rest[at])
    under, wanted = rest.copy(), count - int(np.count_nonzero(rest[chosen]))
    while wanted > 0:
        gains = rest * (rest[hierarchy.nearest(chosen)] - rest)
        best = np.argsort(-gains, kind="stable")[: np.count_nonzero(gains >= gains.max() / 1.5)]
        wanted = _split(best, gains[best] / 1.2, wanted, forest, goal)
    movable = np.flatnonzero((parents != ROOT) & (chosen | (under > goal[0] / 8)))
    movable = movable[np.argsort(~chosen[movable], kind="stable")]
    moves = int(np.clip(_MOVES_A_CLASS * count, _LEAST_MOVES, _MOST_MOVES))

    def anneal(heat: float) -> tuple[float, Array]:
        own_chosen, own_rest, picks = chosen.copy(), rest.copy(), np.empty(3, np.int64)
        nodes = (movable.copy(), int(chosen[movable].sum()))
        rules = (fixed, heat, moves)
        change = _anneal(*nodes, (parents, own_chosen, own_rest), goal, rules, np.uint64(seed), picks)
        return change, own_chosen & (own_rest > 0)

    return min(in_parallel(anneal, _HEATS), key=lambda found: found[0])[1]


@dataclass(frozen=True)
class Tree(Scheme):
    class_of: dict[str, str]
    """For every node of the hierarchy."""
    mark: str | None
    names: dict[str, str]

    @classmethod
    def design(
        cls, column: str, hierarchy: Hierarchy, rows: Array, count: int | None, size: tuple[int, int] | None, seed: int
    ) -> Tree:
        """`rows` counts those at each node. Give `count` or `size`."""
        occupied, total = int(np.count_nonzero(rows)), float(rows.sum())
        roots = len(np.unique(hierarchy.nearest(np.zeros(len(rows), bool))[rows > 0]))
        if size:
            goal = sum(size) / 2, float(size[0]), float(size[1])
            count = int(np.clip(round(total / goal[0]), roots, occupied))
        else:
            assert count is not None
            check_count(count, occupied, f"different labels of {column!r}")
            goal = total / count, 0.0, total
            if count < roots:
                raise SortwellError(
                    f"The labels lie under {roots:,} roots, so there must be at least as many classes. To merge roots, "
                    "give them a common parent in the hierarchy."
                )
        classes = hierarchy.nearest(_choose(hierarchy, rows, count, goal, not size, seed))
        labels = [hierarchy.nodes[at] for at in np.unique(classes[rows > 0])]
        class_of = {key: hierarchy.nodes[classes[at]] for key, at in hierarchy.places.items()}
        names = {label: hierarchy.names[label] for label in labels if hierarchy.names.get(label)}
        return cls([column], labels, class_of, hierarchy.mark, names)

    def find(self, label: str) -> str | None:
        """A path that is new goes with its nearest known ancestor."""
        return next((self.class_of[key] for key in spellings(label, self.mark) if key in self.class_of), None)
