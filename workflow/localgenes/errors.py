"""The error that users are meant to read."""

import difflib
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """The data or the settings cannot be analysed. The message gives the cause and the remedy."""


@contextmanager
def concerning(subject: str) -> Iterator[None]:
    """Name `subject` at the start of any `InputError` raised inside."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{subject}: {error}") from error


def listing(names: Iterable[object], most: int = 12) -> str:
    """Names for a message, cut short when there are many."""
    quoted = [f"'{name}'" for name in names]
    more = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + more if quoted else "none"


def number_of(count: int, noun: str) -> str:
    """A number with its noun, singular or plural."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def nearest(name: str, known: Iterable[str], likeness: float = 0.75) -> str | None:
    """The known name that `name` may be a misspelling of."""
    by_lower = {candidate.lower(): candidate for candidate in known}
    close = difflib.get_close_matches(name.lower(), by_lower, n=1, cutoff=likeness)
    return by_lower[close[0]] if close else None


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or else lists them."""
    known = list(known)
    close = nearest(name, known)
    return f"Did you mean '{close}'?" if close else f"Choose from: {listing(known)}."


def spelled_alike(labels: Iterable[str]) -> list[list[str]]:
    """The groups of labels that differ only in case or in the form of a character."""
    spellings: dict[str, set[str]] = {}
    for label in labels:
        spellings.setdefault(unicodedata.normalize("NFKC", label).casefold(), set()).add(label)
    return [sorted(alike) for alike in spellings.values() if len(alike) > 1]


def require_known(what: str, genes: Iterable[str], known: Iterable[str]) -> None:
    """Refuse a list of genes that has names which the data lack."""
    if unknown := sorted(map(str, set(genes).difference(known))):
        raise InputError(
            f"{what} has unknown genes: {listing(unknown)}. {suggestion(unknown[0], known)}"
        )
