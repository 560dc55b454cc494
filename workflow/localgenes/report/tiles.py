"""Maps of cells that stay small at any number of cells: near cells share a tile, which shows their mean."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

MOST_TILES = 1400
_LEVELS = 9  # a tile's value is one digit, and a dot where it has no cell
_GENES_AT_ONCE = 2000


def _tile_of(xy: np.ndarray, most: int) -> np.ndarray:
    """Each cell's square, in the finest grid that has no more than `most` occupied."""
    tile = np.zeros(len(xy), int)
    for side in np.unique(np.geomspace(8, 200, 40).astype(int)):
        finer = pd.factorize((xy * (side - 1e-9)).astype(int) @ [1, side])[0]
        if finer.max() >= most:
            break
        tile = finer
    return tile


def _digits(values: np.ndarray) -> np.ndarray:
    """Values from 0 to 1 as the characters 0 to 9."""
    codes = np.rint(np.clip(values, 0, 1) * _LEVELS) + ord("0")
    return np.where(np.isnan(values), ord("."), codes).astype(np.uint8)


def _top(means: np.ndarray) -> np.ndarray:
    """The value that gets the darkest colour: nearly the highest of each row."""
    ranked = np.sort(np.nan_to_num(means), axis=-1)
    high = ranked[..., [-1 - ranked.shape[-1] // 300]]
    return np.maximum(np.where(high > 0, high, ranked[..., -1:]), 1e-9)


class Tiles:
    """A layout's tiles. `name` is how the page refers to them."""

    def __init__(
        self, name: str, title: str, layout: pd.DataFrame, labels: pd.Series, most: int = MOST_TILES
    ) -> None:
        self.name, self.title, self.cells = name, title, layout.index
        xy = layout.to_numpy(float)
        xy = xy - xy.min(axis=0)
        # One scale for both axes, so that a tissue keeps its shape.
        xy = (xy + (xy.max() - xy.max(axis=0)) / 2) / max(xy.max(), 1e-12)
        self._tile = _tile_of(xy, most)
        self._members = sparse.csr_matrix(
            (np.ones(len(xy), np.float32), (self._tile, np.arange(len(xy))))
        )
        self._xy, self._labels = self.means(xy), labels.to_numpy(object)

    def means(self, values: Any, among: np.ndarray | None = None) -> np.ndarray:
        """Columns by tiles, from cells by columns. NaN where a tile has no cell `among` those chosen."""
        members = self._members if among is None else self._members.multiply(among[None]).tocsr()
        sums = members @ values
        sums = (sums.toarray() if sparse.issparse(sums) else sums).T
        sizes = np.ravel(members.sum(axis=1)).astype(np.float32)
        return sums / np.where(sizes > 0, sizes, np.nan)

    def panels(
        self, values: np.ndarray, groups: dict[str, np.ndarray], is_relative: bool = False
    ) -> list[list[dict[str, str]]]:
        """For each column of `values`, a map for each group of cells, all on one scale.

        That runs from 0 to 1, or with `is_relative` to the column's highest.
        """
        means = np.stack([self.means(values, among) for among in groups.values()], axis=1)
        if is_relative and means.size:
            means = means / _top(means.reshape(len(means), -1))[:, None]
        return [
            [
                {"tiles": self.name, "title": title, "values": own.tobytes().decode()}
                for title, own in zip(groups, column, strict=True)
            ]
            for column in _digits(means)
        ]

    def gene_maps(self, expression: sparse.csr_matrix) -> np.ndarray:
        """Genes by tiles, as digits, each gene on its own scale."""
        means = self.means(expression)
        blocks = np.array_split(means, 1 + len(means) // _GENES_AT_ONCE)
        return np.vstack([_digits(block / _top(block)) for block in blocks])

    def described(self) -> dict[str, Any]:
        """The tiles' places, and the cell type that most of each one's cells have."""
        codes, names = pd.factorize(self._labels, sort=True)
        votes = self.means(
            sparse.csr_matrix((np.ones(len(codes)), (np.arange(len(codes)), codes + 1)))
        )
        x, y = np.rint(self._xy * 1000).astype(int).tolist()
        types = (votes.argmax(axis=0) - 1).tolist()
        return {"title": self.title, "x": x, "y": y, "type": types, "types": list(names)}
