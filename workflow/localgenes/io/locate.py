"""Which files a sample's path stands for."""

import re
from pathlib import Path
from typing import NamedTuple

from localgenes.errors import InputError, listing, suggestion
from localgenes.io import vendors
from localgenes.io.vendors import Layout

_DEEPEST = 4  # as in sample/outs/filtered_gene_bc_matrices/GRCh38/matrix.mtx
_PARTS = {name for parts in vendors.SPLICING_PARTS for name in parts}


class Location(NamedTuple):
    """The matrix, and the files that go with it. `addends` are matrices to add to it."""

    matrix: Path
    layout: Layout = Layout("")
    genes: Path | None = None
    barcodes: Path | None = None
    symbols: Path | None = None
    cell_table: Path | None = None
    positions: Path | None = None
    addends: tuple[Path, ...] = ()

    def files(self) -> list[Path]:
        """All that will be read."""
        return [path for path in (*self, *self.addends) if isinstance(path, Path)]


def is_zarr(path: Path) -> bool:
    """Whether `path` is a Zarr group, of format 2 or 3."""
    return (path / ".zgroup").exists() or (path / "zarr.json").exists()


def _layouts_of(path: Path) -> list[tuple[Layout, str]]:
    """The layouts that a file could be the matrix of, each with the prefix of its other files."""
    name = path.name.removesuffix(".gz")
    return [
        (layout, match["prefix"].rstrip("._-"))
        for layout in vendors.LAYOUTS.values()
        if (match := re.fullmatch(layout.matrix, name, re.IGNORECASE))
    ]


def _beside(folder: Path, prefix: str, stems: str) -> Path | None:
    name = re.compile(rf"{re.escape(prefix)}[._-]?({stems})\.(tsv|csv|txt)(\.gz)?", re.IGNORECASE)
    files = sorted(folder.iterdir()) if stems and folder.is_dir() else []
    return next((path for path in files if name.fullmatch(path.name)), None)


def _with_companions(matrix: Path) -> Location:
    folder, lacking = matrix.parent, []
    for layout, prefix in _layouts_of(matrix):
        genes, barcodes, symbols, cell_table = (
            _beside(folder, prefix, stems)
            for stems in (layout.genes, layout.barcodes, layout.symbols, layout.cell_table)
        )
        if layout.genes and not (genes and barcodes):
            missing = (layout.barcodes if genes else layout.genes).split("|")[0]
            lacking.append(f"{prefix}_{missing}" if prefix else missing)
            continue
        places = [folder, folder / "spatial", *([folder.parent / "spatial"] if genes else [])]
        positions = (_beside(place, prefix, vendors.VISIUM_POSITIONS) for place in places)
        return Location(
            matrix,
            layout,
            genes,
            barcodes,
            symbols,
            cell_table,
            next(filter(None, positions), None),
        )
    if lacking:
        raise InputError(
            f"{matrix.name} has no {lacking[0]} file (.tsv, .csv or .txt) beside it. "
            "Put the matrix and its lists of genes and cells together."
        )
    return Location(matrix)


def _is_second_choice(path: Path) -> bool:
    return any(re.fullmatch(vendors.SECOND_CHOICES, name, re.IGNORECASE) for name in path.parts)


def _matrix_in(folder: Path, part: str | None) -> Location:
    """The nearest matrix below `folder`; filtered before unfiltered."""
    found = [
        path.relative_to(folder)
        for depth in range(_DEEPEST)
        for path in sorted(folder.glob("*/" * depth + "[!.]*"))
        if _layouts_of(path)
    ]
    found = [path for path in found if not _is_second_choice(path)] or found
    if not found:
        held = sorted(path.name for path in folder.glob("[!.]*"))
        raise InputError(
            f"the folder holds no matrix of a known layout, but {listing(held, 4)}. "
            "Give the path of the file of counts, and unpack any archive first."
        )
    if part and (named := [path for path in found if part in str(path)]):
        found = named
    # One matrix may be there both plain and gzipped.
    nearest = {
        str(path).removesuffix(".gz"): folder / path
        for path in found
        if len(path.parts) == len(found[0].parts)
    }
    parts = [path for name, path in nearest.items() if re.split(r"[./_]", name)[-2] in _PARTS]
    if len(parts) > 1 and len({_with_companions(path).barcodes for path in parts}) == 1:
        return _with_companions(parts[0])._replace(addends=tuple(parts[1:]))
    if len(nearest) > 1:
        names = [path.relative_to(folder) for path in nearest.values()]
        raise InputError(
            f"the folder holds several matrices: {listing(names)}. Give the path of one of them."
        )
    return _with_companions(*nearest.values())


def locate(path: str | Path, part: str | None = None) -> Location:
    """Resolve a file, a Zarr store, or the folder that an instrument's software wrote."""
    path = Path(path)
    if not path.exists():
        near = [p.name for p in path.parent.iterdir()] if path.parent.is_dir() else []
        raise InputError(
            f"there is no such file. {suggestion(path.name, near) if near else 'Check the path.'}"
        )
    if path.is_dir():
        return Location(path) if is_zarr(path) else _matrix_in(path, part)
    return _with_companions(path)
