"""One gene under the names that R and spreadsheets make of it."""

import re
from collections import defaultdict
from collections.abc import Mapping

import pandas as pd

_MONTHS = "Jan|Feb|Mar|Apr|Sep|Oct|Nov|Dec"
_DATE = re.compile(
    rf"X?0?(?P<day>\d\d?)[-.](?P<month>{_MONTHS})(?:[-.]\d)?"
    rf"|(?P<first>{_MONTHS})[-.]0?(?P<number>\d\d?)"
)
_LIKE_A_DATE = re.compile(r"(MAR|SEP|DEC|OCT)(?:CH?|CHF|T|TIN)?(\d\d?)", re.IGNORECASE)
_PUNCTUATION = re.compile(r"[^A-Za-z0-9]")


def turned_into_dates(names: pd.Index) -> list[str]:
    """The names that a spreadsheet took for dates, as it does SEPT2 and MARCH1."""
    return list(filter(_DATE.fullmatch, names.astype(str).tolist()))


def _as_r_writes(name: str) -> str:
    """R's make.names puts dots for other signs, and X before a digit; Seurat puts - for _."""
    return "X" * name[:1].isdigit() + _PUNCTUATION.sub(".", name)


def _date_of(name: str) -> tuple[str, str] | None:
    if date := _DATE.fullmatch(name):
        return (date["month"] or date["first"]).upper(), date["day"] or date["number"]
    gene = _LIKE_A_DATE.fullmatch(name)
    return (gene[1].upper(), gene[2]) if gene else None


def respellings(genes: Mapping[str, pd.Index]) -> dict[str, str]:
    """For each name that was mangled in some of the samples, the name that the others have.

    Names are matched only if no sample has two of them, and so no other reading is possible.
    """
    sets = [set(names.tolist()) for names in genes.values()]
    groups: defaultdict[object, list[str]] = defaultdict(list)
    for name in sorted(set.union(*sets) - set.intersection(*sets)):
        groups[_date_of(name) or _as_r_writes(name)].append(name)
    found: dict[str, str] = {}
    for key, names in groups.items():
        if len(names) == 1 or any(len(own.intersection(names)) > 1 for own in sets):
            continue
        if isinstance(key, str):
            right = min(names, key=lambda name: (name.count("."), len(name), name.count("-")))
        elif len(real := [name for name in names if not _DATE.fullmatch(name)]) == 1:
            right = real[0]
        else:
            continue
        found |= {name: right for name in names if name != right}
    return found
