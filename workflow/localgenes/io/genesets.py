"""Files of gene sets: GMT, and tables of markers or modules."""

from pathlib import Path

from localgenes.errors import InputError
from localgenes.io.text import read_records, read_text, split_rows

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
    group = next((name for name in _GROUP_COLUMNS if any(name in record for record in records)), None)
    sets: dict[str, dict[str, None]] = {}
    for record in records:
        if "gene" in record and (name := record.get(group) if group else path.stem):
            sets.setdefault(name, {})[record["gene"]] = None
    return {name: list(genes) for name, genes in sets.items()}
