"""Files of gene sets: GMT, and tables of markers or modules."""

import logging
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from localgenes.errors import InputError, listing
from localgenes.io.text import read_records, read_text, split_rows

log = logging.getLogger(__name__)
_LEAST_MATCH = 0.02
_GROUP_COLUMNS = ("module", "signature", "cell_type", "set", "term", "cluster")


def parse_gmt(text: str, name: object) -> dict[str, list[str]]:
    """A set per line: its name, a description, and its genes. Repeated names are merged."""
    # Spreadsheets re-save the tabs as semicolons or commas.
    delimiter = "\t" if "\t" in text else max(";,", key=text.count)
    sets: dict[str, list[str]] = {}
    for _, row in split_rows(text, delimiter):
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

    A table has a column `gene`. A column `module`, `signature`, `cell_type`, `set`, `term`
    or `cluster` groups the genes; without one, they form one set named after the file.
    """
    path = Path(path)
    if ".gmt" in path.name.lower():
        return parse_gmt(read_text(path), path)
    records = list(read_records(path, required=("gene",)).values())
    group = next(
        (name for name in _GROUP_COLUMNS if any(name in record for record in records)), None
    )
    sets: dict[str, dict[str, None]] = {}
    for record in records:
        if "gene" in record and (name := record.get(group) if group else path.stem):
            sets.setdefault(name, {})[record["gene"]] = None
    if not sets:
        log.warning(f"{path} lists no genes")
    return {name: list(genes) for name, genes in sets.items()}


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
