"""A network's nodes become communities of equal size with few edges between them."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from sortwell import progress
from sortwell.classes.regions import balanced_centres, nearest
from sortwell.classes.schemes import Scheme, check_count, size_cap
from sortwell.errors import SortwellError, install_hint
from sortwell.native import Array, Matrix, kernel

_COUNTS = (*range(2, 13), 14, 16, 20, 24, 28, 32, 40, 50, 64, 80, 100)
"""What `auto` tries, until three in a row are worse."""
_EDGES_FOR_ONE_TRY = 300_000
_MOST_TRIES, _MOST_PASSES, _MOST_AXES = 6, 20, 32
_WHOLE_WEIGHTS = 1_000


def adjacency(sources: Array, targets: Array, weights: Array | None, nodes: int) -> Matrix:
    """Without direction or self-loops. A repeated edge adds its weight, or counts once if there are none."""
    from scipy.sparse import coo_array

    real = sources != targets
    values = np.ones(real.sum()) if weights is None else weights[real] / (weights.max(initial=0) or 1)
    links = coo_array((values, (sources[real], targets[real])), shape=(nodes, nodes)).tocsr()
    links = links + links.T
    return Matrix.of_scipy(links > 0 if weights is None else links)


def cut_share(links: Matrix, classes: Array) -> float:
    return float(
        links.values[classes[links.owners()] != classes[links.columns]].sum(dtype=float)
        / (links.values.sum(dtype=float) or 1)
    )


def modularity(links: Matrix, classes: Array) -> float:
    volumes = np.bincount(classes[links.owners()], links.values)
    return 1 - cut_share(links, classes) - float(((volumes / (volumes.sum() or 1)) ** 2).sum())


@kernel
def _move(links: tuple[Array, Array, Array], order: Array, cap: int, classes: Array, sizes: Array, ties: Array) -> int:
    """Move each node to the class with room that it has most edges to. It must leave a class that is too full, and a
    node with no class (-1) joins one. Gives the count of moves."""
    starts, others, weights = links
    moves = 0
    for node in order:
        own, near = classes[node], others[starts[node] : starts[node + 1]]
        for at, other in enumerate(near):
            if classes[other] >= 0:
                ties[classes[other]] += weights[starts[node] + at]
        best = own if own >= 0 and sizes[own] <= cap else sizes.argmin()
        for other in near:
            rival = classes[other]
            if rival >= 0 and sizes[rival] < cap and ties[rival] > ties[best]:
                best = rival
        for other in near:
            ties[classes[other]] = 0
        if best != own and (own < 0 or sizes[own] > 1):
            classes[node], moves = best, moves + 1
            sizes[best] += 1
            sizes[own] -= own >= 0
    return moves


def _settled(links: Matrix, classes: Array, count: int, cap: int) -> Array:
    """With no class empty or above the cap, and no single move left that would cut fewer edges."""
    order = np.argsort(np.diff(links.starts), kind="stable")
    sizes = np.bincount(classes, minlength=count)
    for empty in np.flatnonzero(sizes == 0):
        classes[order[classes[order] == np.bincount(classes).argmax()][0]] = empty
    sizes = np.bincount(classes, minlength=count)
    for _ in range(_MOST_PASSES):
        if not _move(links.arrays, order, cap, classes, sizes, np.zeros(count)):
            break
    return classes


def _metis(links: Matrix, count: int, imbalance: float, seed: int, tries: int) -> Array:
    try:
        import pymetis
    except ImportError:
        raise SortwellError(
            f"METIS is not installed, and only --method spectral does without. {install_hint('graph')}"
        ) from None
    options = pymetis.Options(ufactor=max(int(1000 * imbalance), 1), seed=seed % 2**31, ncuts=tries)
    lightest = max(links.values.min(), links.values.max() / _WHOLE_WEIGHTS) / (1 if np.ptp(links.values) == 0 else 8)
    whole = np.ceil(links.values / lightest).astype(np.int64)
    graph = pymetis.CSRAdjacency(links.starts, links.columns.astype(np.int64))
    return np.array(pymetis.part_graph(count, graph, eweights=whole, recursive=False, options=options)[1], np.int64)


def _spectral(links: Matrix, count: int, cap: int, seed: int) -> Array:
    """Adding the mean degree to every node's keeps small dangling parts from taking the eigenvectors."""
    from scipy.sparse import diags_array
    from scipy.sparse.linalg import eigsh

    graph: Any = links.scipy().astype(float)
    degrees, random = graph.sum(axis=1), np.random.default_rng(seed)
    scale = diags_array((degrees + degrees.mean()) ** -0.5)
    axes = min(count, _MOST_AXES, links.height - 1)
    vectors = eigsh(scale @ graph @ scale, axes, which="LA", v0=random.random(links.height), tol=1e-3)[1].round(9)
    points = vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9) + random.normal(0, 1e-3, vectors.shape)
    return nearest(points, *balanced_centres(points, np.ones(len(points)), count, cap, seed))


def partition(links: Matrix, count: int | None, method: str, imbalance: float, seed: int) -> Array:
    """Without a `count`, the one that gives the highest modularity."""
    if method not in ("metis", "spectral"):
        raise SortwellError(f"--method takes 'metis' or 'spectral', not {method!r}.")
    check_count(2 if count is None else count, links.height, "nodes")

    def run(parts: int, tries: int) -> Array:
        cap = size_cap(links.height, parts, imbalance)
        if not len(links.values) or links.height < 4 * parts:  # METIS prints complaints about so small a part.
            classes = np.arange(links.height) * parts // links.height
            if len(links.values):
                classes = _spectral(links, parts, cap, seed)
        else:
            classes = (
                _metis(links, parts, imbalance, seed, tries)
                if method == "metis"
                else _spectral(links, parts, cap, seed)
            )
        return _settled(links, classes, parts, cap)

    with progress.step("Finding communities"):
        if count is None:
            scores: list[float] = []
            for parts in _COUNTS:
                if parts > max(links.height // 2, 2) or (scores and len(scores) - np.argmax(scores) > 3):
                    break
                scores.append(modularity(links, run(parts, 1)))
            count = _COUNTS[int(np.argmax(scores))]
        return run(count, int(np.clip(_EDGES_FOR_ONE_TRY // (len(links.values) + 1), 1, _MOST_TRIES)))


def favourites(links: Matrix, classes: Array, count: int, top: int) -> list[list[tuple[int, float]]]:
    """For each community, the nodes that most of its members link to, each with the share that do."""
    pairs, votes = np.unique(classes[links.owners()] * links.height + links.columns, return_counts=True)
    sizes = np.bincount(classes, minlength=count)
    starts = pairs.searchsorted(np.arange(count + 1) * links.height)
    best = [first + np.argsort(-votes[first:end], kind="stable")[:top] for first, end in pairwise(starts)]
    return [
        list(zip((pairs[at] % links.height).tolist(), (votes[at] / max(size, 1)).tolist(), strict=True))
        for at, size in zip(best, sizes, strict=True)
    ]


@dataclass(frozen=True)
class Graph(Scheme):
    members: list[list[str]]

    def __post_init__(self) -> None:
        if len(self.members) != len(self.labels):
            raise ValueError

    @classmethod
    def of(cls, columns: list[str], nodes: list[str], classes: Array) -> Graph:
        members: list[list[str]] = [[] for _ in range(classes.max() + 1)]
        for node, label in zip(nodes, classes.tolist(), strict=True):
            members[label].append(node)
        return cls(columns, [f"community {at + 1}" for at in range(len(members))], members)

    def assign(self, nodes: list[str], links: Matrix) -> Array:
        """A new node joins the community that it has most edges to, or else the smallest."""
        known = {node: label for label, members in enumerate(self.members) for node in members}
        classes = np.array([known.get(node, -1) for node in nodes], np.int64)
        if len(new := np.flatnonzero(classes < 0)):
            ties = np.bincount(links.owners(), classes[links.columns] >= 0, len(nodes))
            order = new[np.argsort(-ties[new], kind="stable")]
            sizes = np.array(list(map(len, self.members)))
            for _ in range(3):
                _move(links.arrays, order, len(known) + len(nodes), classes, sizes, np.zeros(len(sizes)))
        return classes
