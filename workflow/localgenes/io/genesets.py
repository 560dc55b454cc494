"""Files of gene sets: GMT, and tables of markers or modules."""

import logging
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from localgenes.errors import InputError, listing
from localgenes.io.text import read_records, read_text, rows_of

log = logging.getLogger(__name__)
_LEAST_MATCH = 0.02
_GROUP_COLUMNS = ("module", "signature", "cell_type", "set", "term", "cluster", "group")
_SIGN_COLUMN = re.compile(r"(avg_|summary\.)?log2?_?(fc|foldchanges?)|avg_diff|direction|sign")
_DOWN = re.compile(r"[-\N{MINUS SIGN}](?![0.,]+$).*|down.*|neg.*", re.IGNORECASE)


def parse_gmt(text: str, name: object) -> dict[str, list[str]]:
    """A set per line: its name, a description, and its genes. Repeated names are merged."""
    # Spreadsheets re-save the tabs as semicolons or commas.
    delimiter = "\t" if "\t" in text else max(";,", key=text.count)
    sets: dict[str, list[str]] = {}
    for _, row in rows_of(text, delimiter):
        if genes := list(filter(None, row[2:])):
            sets[row[0]] = list(dict.fromkeys(sets.get(row[0], []) + genes))
    if not sets:
        raise InputError(
            f"{name} holds no gene set. Give each line a name, a description and the genes, "
            "separated by tabs."
        )
    return sets


def read_gene_sets(path: str | Path) -> dict[str, list[str]]:
    """Lists of genes by name, from a .gmt file or a table.

    A table has a column `gene`. A column `module`, `signature`, `cell_type`, `set`, `term`,
    `cluster` or `group` groups the genes; without one, they form one set named after the file.
    Genes that a column of fold changes shows to be lower are no markers, and are left out.
    """
    sets, lower = gene_sets_and_lower(Path(path))
    if lower:
        log.info(f"{lower:,} genes of {path} are lower in their group, and are left out")
    return sets


def _is_lower(record: dict[str, str]) -> bool:
    return any(_SIGN_COLUMN.fullmatch(name) and _DOWN.fullmatch(record[name]) for name in record)


def gene_sets_and_lower(path: Path) -> tuple[dict[str, list[str]], int]:
    """`read_gene_sets`, and how many rows it leaves out for their sign."""
    if ".gmt" in path.name.lower():
        return parse_gmt(read_text(path), path), 0
    rows = read_records(path, required=("gene",)).values()
    records = [record for record in rows if not _is_lower(record)]
    group = next(
        (name for name in _GROUP_COLUMNS if any(name in record for record in records)), None
    )
    sets: dict[str, dict[str, None]] = {}
    for record in records:
        if "gene" in record and (name := record.get(group) if group else path.stem):
            sets.setdefault(name, {})[record["gene"]] = None
    if not sets:
        log.warning(f"{path} lists no genes")
    return {name: list(genes) for name, genes in sets.items()}, len(rows) - len(records)


def require_matching_names(sets: Mapping[Any, Iterable[str]], genes: Iterable[str]) -> None:
    """Log how many of the sets' genes are among `genes`, and refuse next to none."""
    named, known = {gene for members in sets.values() for gene in members}, set(genes)
    matched = len(named & known)
    log.info(
        f"{matched:,} genes match: {matched / max(len(named), 1):.0%} of those in the sets, "
        f"and {matched / max(len(known), 1):.0%} of those in the data"
    )
    if matched < _LEAST_MATCH * min(len(named), len(known)):
        raise InputError(
            f"only {matched} genes of the sets ({listing(sorted(named)[-3:])}) are in the data "
            f"({listing(sorted(known)[-3:])}). One side may use Ensembl identifiers, or be of another "
            "species. Use gene symbols of the same species in both."
        )
