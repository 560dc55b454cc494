"""Numbers and names as the report's sentences have them."""

from collections.abc import Sequence
from typing import NamedTuple


class Item(NamedTuple):
    """A line of a list: a name that links to its evidence, and what is said of it."""

    name: str
    anchor: str
    text: str


class Finding(NamedTuple):
    """A sentence, and a list under it, which may start folded."""

    text: str
    items: Sequence[Item] = ()
    is_folded: bool = False


def fold(log2: float) -> str:
    """The size of a change, without its direction."""
    size = 2 ** abs(log2)
    return (
        f"{size:.0f}" if size >= 9.95 else f"{size:.2f}" if size < 1.5 else f"{size:.1f}"
    ) + "-fold"


def percent(share: float) -> str:
    """With a decimal only where it is small."""
    return f"{max(share, 0):.1%}" if share < 0.1 else f"{min(share, 1):.0%}"


def joined(names: Sequence[str], most: int = 100) -> str:
    """As in "a, b and c"."""
    names = [*names[:most], *([f"{len(names) - most} more"] if len(names) > most else [])]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def genes_in_name(name: str) -> str:
    """A program's name without its cell type and gene set."""
    return name.partition(" (")[0]
