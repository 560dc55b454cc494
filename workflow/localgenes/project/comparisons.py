"""The pairs of conditions that DiCoLo compares, and the folders that they name."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple, Self
from urllib.parse import unquote

from localgenes.project.config import Contrast

_JOINER = "~"  # no name of a contrast or a condition has one


def _escaped(label: str) -> str:
    """A cell type's label may hold anything, a slash included."""
    return re.sub(
        r"[^\w +,()-]| $", lambda odd: "".join(f"%{byte:02X}" for byte in odd[0].encode()), label
    )


class Comparison(NamedTuple):
    """Two of a contrast's conditions, in all its cells or in those of one `label`."""

    name: str
    contrast: str
    conditions: tuple[str, str]
    label: str | None

    @property
    def title(self) -> str:
        """The folder's name, as it is shown."""
        return ", ".join(map(unquote, self.name.split(_JOINER)))

    @classmethod
    def named(cls, name: str, contrasts: Mapping[str, Contrast]) -> Self:
        """The reverse of the names that `comparisons_of` gives."""
        contrast, *parts = name.split(_JOINER)
        *others, reference = contrasts[contrast].conditions
        first = parts.pop(0) if len(others) > 1 else others[0]
        return cls(name, contrast, (first, reference), unquote(parts[0]) if parts else None)


def comparisons_of(name: str, contrast: Contrast, labels: Iterable[str] = ()) -> list[Comparison]:
    """Each condition against the last: in all cells, and in each of `labels`."""
    others, comparisons = contrast.conditions[:-1], []
    for first in others:
        pair, parts = (first, contrast.conditions[-1]), [name, first][: 1 + (len(others) > 1)]
        for label in (None, *labels):
            folder = _JOINER.join(parts if label is None else [*parts, _escaped(label)])
            comparisons.append(Comparison(folder, name, pair, label))
    return comparisons
