"""Tables of known markers, as CellMarker and PanglaoDB publish them or as users write them."""

import zipfile
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from localgenes.errors import InputError, listing
from localgenes.io.text import read_records, read_text

_COLUMNS = ["species", "tissue", "gene"]


def _cellmarker(path: Path) -> pd.DataFrame:
    """As in the LMD paper: rows with an ontology term and a publication, under either gene name."""
    needed = ["species", "tissue_class", "cellontology_id", "PMID", "marker", "Symbol"]
    try:
        table = pd.read_excel(path, usecols=needed, dtype=str, engine="openpyxl")
    except (ValueError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{path} is not CellMarker's workbook ({error}). Save other tables as CSV, with the "
            f"columns {listing(_COLUMNS)}."
        ) from error
    table = table.dropna(subset=["cellontology_id", "PMID"]).rename(
        columns={"tissue_class": "tissue"}
    )
    return table.melt(_COLUMNS[:2], ["marker", "Symbol"], value_name="gene")


def _panglaodb(path: Path) -> pd.DataFrame:
    table = pd.DataFrame(read_records(path, ("species", "organ", "official gene symbol")).values())
    species = table["species"].str.split().explode().map({"Hs": "human", "Mm": "mouse"})
    return (
        table.assign(tissue=table["organ"], gene=table["official_gene_symbol"])
        .loc[species.index]
        .assign(species=species.to_numpy())
    )


def read_database(path: str | Path) -> pd.DataFrame:
    """The columns `species`, `tissue` and `gene`."""
    path = Path(path)
    if path.suffix.lower() == ".xlsx":
        table = _cellmarker(path)
    elif "official gene symbol" in read_text(path).partition("\n")[0]:
        table = _panglaodb(path)
    else:
        table = pd.DataFrame(read_records(path, _COLUMNS).values())
    return table.reindex(columns=_COLUMNS).dropna().astype(str)


def database_markers(
    path: str | Path, species: str, tissues: Iterable[str], genes: pd.Index
) -> pd.Index:
    """Those of `genes` that a table of known markers lists for the tissues, ignoring case."""
    table, wanted = read_database(path), [tissue.lower() for tissue in tissues]
    rows = table[
        (table["species"].str.lower() == species) & table["tissue"].str.lower().isin(wanted)
    ]
    found = genes[genes.str.upper().isin(rows["gene"].str.upper())]
    if not 0 < len(found) < len(genes):
        raise InputError(
            f"{path} lists {len(found)} of the {len(genes):,} scored genes for {species} {listing(wanted)}. "
            f"Its tissues are {listing(table['tissue'].unique(), 40)}."
        )
    return found
