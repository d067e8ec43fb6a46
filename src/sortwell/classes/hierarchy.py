"""A forest of named nodes, from a table of parents or from paths such as "Food > Dairy > Milk"."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from sortwell.errors import SortwellError, choices
from sortwell.model.labels import fold
from sortwell.native import Array
from sortwell.tables import Table, as_text, open_table

MOST_LEVELS = 200
ROOT = -1


def steps_of(path: str, mark: str) -> list[str]:
    return [step for step in map(str.strip, path.split(mark)) if step]


def _whole(code: str) -> str:
    """pandas writes 7.0 for 7 in a column that has a gap, as that of the parents has at every root."""
    return code[:-2] if code.endswith(".0") and code[:-2].isdecimal() else code


@dataclass(frozen=True)
class Hierarchy:
    nodes: list[str]
    parents: Array
    names: dict[str, str] = field(default_factory=dict)
    mark: str | None = None
    """What stands between the steps, if the nodes are paths."""

    @classmethod
    def of(cls, source: object, labels: Iterable[str], mark: str) -> Hierarchy:
        """From a table; or without one, from labels that are paths."""
        return cls.of_paths(labels, mark) if source is None else cls.read(open_table(source), mark)

    @classmethod
    def of_paths(cls, paths: Iterable[str], mark: str) -> Hierarchy:
        if not mark.strip():
            raise SortwellError("--path-mark takes the sign between the steps of a path, such as > or /.")
        places: dict[tuple[int, str], int] = {}
        nodes, parents = list[str](), list[int]()
        for path in paths:
            at = ROOT
            for step in steps_of(path, mark)[: MOST_LEVELS + 1]:
                if (key := (at, fold(step))) not in places:
                    places[key] = len(nodes)
                    nodes.append(step if at == ROOT else f"{nodes[at]} {mark} {step}")
                    parents.append(at)
                at = places[key]
        if max(parents, default=ROOT) == ROOT:
            raise SortwellError(f"No label is a path with {mark!r} in it. Pass --hierarchy FILE, or --path-mark.")
        return cls(nodes, np.array(parents), mark=mark)

    @classmethod
    def read(cls, table: Table, mark: str) -> Hierarchy:
        """A parent that has no row of its own is a root."""
        frame, known = table.read(), {name.casefold() for name in table.columns}

        def cells(name: str) -> list[str]:
            return as_text(frame[table.column(name)]).str.strip_chars().fill_null("").to_list()

        if "parent" not in known and ("path" in known or len(known) == 1):
            return cls.of_paths(cells("path" if "path" in known else table.columns[0]), mark)
        parent_of: dict[str, str] = {}
        for row, (node, parent) in enumerate(zip(nodes := cells("node"), cells("parent"), strict=True)):
            if not node or parent_of.setdefault(node, parent) != parent:
                fault = f"{node!r} has two parents, {parent_of[node]!r} and {parent!r}" if node else "the node is empty"
                raise SortwellError(f"{table.name}, line {table.lines(frame.height)[row]}: {fault}.")
        if not parent_of:
            raise SortwellError(f"{table.name} has no nodes below its header.")
        parent_of = {
            node: parent if parent in parent_of or _whole(parent) not in parent_of else _whole(parent)
            for node, parent in parent_of.items()
        }
        places = {node: at for at, node in enumerate(dict.fromkeys([*parent_of, *filter(None, parent_of.values())]))}
        names = dict(zip(nodes, cells("name"), strict=True)) if "name" in known else {}
        return cls(list(places), np.array([places.get(parent_of.get(node, ""), ROOT) for node in places], int), names)

    def __post_init__(self) -> None:
        _ = self.depths

    @cached_property
    def depths(self) -> Array:
        """A root has depth 1."""
        depths, above = np.ones(len(self.nodes), int), self.parents
        for _ in range(MOST_LEVELS):
            if (above == ROOT).all():
                return depths
            depths = depths + (above != ROOT)
            above = np.where(above == ROOT, ROOT, self.parents[above])
        at, walked = int(above.max()), dict[int, None]()
        while at != ROOT and at not in walked:
            walked[at], at = None, int(self.parents[at])
        if at == ROOT:
            raise SortwellError(f"The hierarchy is more than {MOST_LEVELS} levels deep.")
        cycle = [self.nodes[each] for each in list(walked)[list(walked).index(at) :]]
        raise SortwellError(f"The hierarchy has a cycle: {' → '.join(map(repr, [*cycle[:10], cycle[0]]))}.")

    @cached_property
    def places(self) -> dict[str, int]:
        """Each node by its name; and by that name in any case, or by its last step, where no other node shares it."""
        plain = [fold(node) for node in self.nodes]
        aliases = [(key, at) for at, key in enumerate(plain)]
        if self.mark:
            aliases = [(steps_of(key, self.mark)[-1], at) for at, key in enumerate(plain)]
        uses = Counter(key for key, _ in aliases)
        exact = {node: at for at, node in enumerate(plain if self.mark else self.nodes)}
        return {key: at for key, at in aliases if uses[key] == 1} | exact

    def place(self, label: str) -> int:
        for key in spellings(label, self.mark)[:2]:
            if key in self.places:
                return self.places[key]
        raise SortwellError(f"The label {label!r} is not in the hierarchy. {choices(label, self.nodes[:20_000], 5)}")

    def nearest(self, chosen: Array) -> Array:
        """For each node, itself or its nearest ancestor that is chosen; failing that, its root."""
        found = np.where(chosen | (self.parents == ROOT), np.arange(len(chosen)), self.parents)
        while ((further := found[found]) != found).any():
            found = further
        return found


def spellings(label: str, mark: str | None) -> list[str]:
    """Keys under which a label may be known, best first: two for itself, then those of a path's ancestors."""
    if not mark:
        return [label.strip(), _whole(fold(label))]
    steps = steps_of(fold(label), mark)[:MOST_LEVELS]
    return [f" {mark} ".join(steps[:count]) for count in (len(steps), *range(len(steps), 0, -1))]
