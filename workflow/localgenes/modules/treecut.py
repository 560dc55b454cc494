"""The hybrid dynamic tree cut (Langfelder, Zhang and Horvath 2008).

Going up the tree, a branch stays apart from its sibling if it is large enough, its core
is tight, and there is a gap between the core and the joining height. Items left over then
join the nearest cluster of the branch that they hang on.
"""

from dataclasses import dataclass, field

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform

_CORE_SCATTER_BY_DEEP_SPLIT = (0.64, 0.73, 0.82, 0.91, 0.95)


@dataclass
class _Twig:
    """A branch with no separate parts, its items in the order that they joined."""

    items: list[int]
    born: int = -1  # the tree's node at which its first two items joined


@dataclass
class _Fork:
    """A branch that holds clusters."""

    clusters: list[_Twig]
    size: int


@dataclass
class _Cut:
    distances: np.ndarray
    min_size: int
    floor: float
    height: float
    max_scatter: float
    min_gap: float
    # Groups of items that are placed as one, each with the clusters that it may join.
    strays: list[tuple[list[int], list[_Twig]]] = field(default_factory=list)
    # Twigs that failed on size alone stay together: each item's youngest such twig, by birth.
    companions: dict[int, int] = field(default_factory=dict)

    def scatter(self, twig: _Twig) -> float:
        """The mean distance within the twig's core, its earliest items."""
        size, least = len(twig.items), self.min_size / 2 + 1
        core = twig.items[: int(least + np.sqrt(size - least)) if size > least else size]
        return float(self.distances[np.ix_(core, core)].sum()) / (len(core) * (len(core) - 1))

    def is_distinct(self, twig: _Twig, height: float) -> bool:
        scatter = self.scatter(twig)
        return scatter <= self.max_scatter and height - scatter >= self.min_gap

    def is_cluster(self, twig: _Twig) -> bool:
        """Whether a twig that reaches the cut height unjoined is a cluster."""
        if len(twig.items) < self.min_size:
            return False
        scatter = self.scatter(twig)
        return scatter < self.max_scatter and self.height - scatter > self.min_gap

    def absorb(self, branch: _Twig | _Fork, twig: _Twig) -> _Twig | _Fork:
        if isinstance(branch, _Twig):
            return _Twig(branch.items + twig.items, branch.born)
        self.strays.append((twig.items, branch.clusters))
        return _Fork(branch.clusters, branch.size + len(twig.items))

    def join(self, one: _Twig | _Fork, other: _Twig | _Fork, height: float) -> _Twig | _Fork:
        small, large = sorted((one, other), key=_size)
        if isinstance(small, _Twig) and len(small.items) == 1:
            return self.absorb(large, small)
        for twig, sibling in ((small, large), (large, small)):
            if isinstance(twig, _Twig):
                distinct = self.is_distinct(twig, height)
                if not distinct or len(twig.items) < self.min_size or height < self.floor:
                    if distinct:
                        for item in twig.items:
                            self.companions[item] = max(twig.born, self.companions.get(item, 0))
                    return self.absorb(sibling, twig)
        parts = [
            [branch] if isinstance(branch, _Twig) else branch.clusters for branch in (small, large)
        ]
        return _Fork(parts[0] + parts[1], _size(small) + _size(large))

    def place_strays(self, labels: np.ndarray) -> np.ndarray:
        """Put each stray group in its nearest allowed cluster, if that is near enough."""
        placed = labels.copy()
        for items, clusters in self.strays:
            groups: dict[int, list[int]] = {}
            for item in items:
                groups.setdefault(self.companions.get(item, ~item), []).append(item)
            for group in groups.values():
                to_items = self.distances[group].mean(axis=0)
                means = [to_items[cluster.items].mean() for cluster in clusters]
                nearest = clusters[int(np.argmin(means))].items
                if min(means) < self.height or min(means) < self._diameter(nearest):
                    placed[group] = labels[nearest[0]]
        return placed

    def _diameter(self, items: list[int]) -> float:
        return float(self.distances[np.ix_(items, items)].sum(axis=0).max()) / (len(items) - 1)


def _size(branch: _Twig | _Fork) -> int:
    return len(branch.items) if isinstance(branch, _Twig) else branch.size


def average_linkage(distances: np.ndarray) -> np.ndarray:
    """The tree of a square matrix of distances, in SciPy's layout."""
    return linkage(squareform(distances, checks=False), "average")


def cut_tree(
    distances: np.ndarray,
    *,
    min_size: int,
    deep_split: int,
    tree: np.ndarray | None = None,
    place_strays: bool = True,
) -> np.ndarray:
    """Each item's cluster, numbered from 1; 0 where it has none.

    `tree` is by default the average linkage of `distances`. `place_strays` is the
    method's PAM stage.
    """
    count = len(distances)
    labels = np.zeros(count, np.int64)
    if count <= min_size:
        return labels
    tree = average_linkage(distances) if tree is None else tree
    heights = tree[:, 2]
    floor = heights[max(round(0.05 * len(heights)), 1) - 1]
    span = 0.99 * (heights.max() - floor)
    scatter = _CORE_SCATTER_BY_DEEP_SPLIT[deep_split]
    cut = _Cut(
        distances,
        min_size,
        floor,
        floor + span,
        floor + scatter * span,
        0.75 * (1 - scatter) * span,
    )
    below = tree[heights <= cut.height]
    if len(below) < min_size:
        return labels

    branches: dict[int, _Twig | _Fork] = {item: _Twig([item]) for item in range(count)}
    for node, (left, right, height, _) in enumerate(below, start=count):
        if max(left, right) < count:
            branches[node] = _Twig([int(left), int(right)], born=node)
            del branches[int(left)], branches[int(right)]
        else:
            branches[node] = cut.join(branches.pop(int(left)), branches.pop(int(right)), height)
    clusters: list[_Twig] = []
    for branch in branches.values():
        if isinstance(branch, _Fork):
            clusters += branch.clusters
        elif cut.is_cluster(branch):
            clusters.append(branch)
    for number, twig in enumerate(clusters, start=1):
        labels[twig.items] = number
    return cut.place_strays(labels) if place_strays else labels


def members_of(labels: np.ndarray) -> list[np.ndarray]:
    """The positions of each cluster's items."""
    return [np.flatnonzero(labels == label) for label in np.unique(labels[labels > 0])]
