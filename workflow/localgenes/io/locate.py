"""Which files a sample's path stands for."""

import re
from pathlib import Path
from typing import NamedTuple

from localgenes.errors import InputError, listing, suggestion

_MATRIX = re.compile(r"(.*?)(matrix)?\.mtx(\.gz)?", re.IGNORECASE)
_HDF5 = re.compile(r"(.*?)((filtered|raw)_\w+_matri(x|ces)(_h5)?)?\.h5", re.IGNORECASE)
_UNFILTERED = re.compile(r"raw_(feature|gene|probe)_bc_|^raw$|molecule_info", re.IGNORECASE)
_DEEPEST = 4  # as in sample/outs/filtered_gene_bc_matrices/GRCh38/matrix.mtx


class Location(NamedTuple):
    """The file with the matrix, and those that go with it."""

    matrix: Path
    genes: Path | None = None
    barcodes: Path | None = None
    positions: Path | None = None

    def files(self) -> list[Path]:
        """All that will be read."""
        return [path for path in self if path]


def _matrix_in(folder: Path, part: str | None) -> Path:
    """The nearest 10x matrix below `folder`; filtered before unfiltered."""
    found = [
        path.relative_to(folder)
        for depth in range(_DEEPEST)
        for path in sorted(folder.glob("*/" * depth + "[!.]*"))
        if _MATRIX.fullmatch(path.name) or _HDF5.fullmatch(path.name)
    ]
    found = [path for path in found if not any(map(_UNFILTERED.search, path.parts))] or found
    if not found:
        raise InputError("the folder holds no 10x matrix (.mtx or .h5). Give the path of the file.")
    if part and (named := [path for path in found if part in str(path)]):
        found = named
    nearest = [path for path in found if len(path.parts) == len(found[0].parts)]
    # One matrix may be there both plain and gzipped.
    if len({str(path).removesuffix(".gz") for path in nearest}) > 1:
        raise InputError(
            f"the folder holds several matrices: {listing(nearest)}. Give the path of one of them."
        )
    return folder / nearest[0]


def _beside(folder: Path, prefix: str, stems: str) -> Path | None:
    name = re.compile(rf"{re.escape(prefix)}[._-]?({stems})\.(tsv|csv|txt)(\.gz)?", re.IGNORECASE)
    files = sorted(folder.iterdir()) if folder.is_dir() else []
    return next((path for path in files if name.fullmatch(path.name)), None)


def _positions(folder: Path, prefix: str) -> Path | None:
    stems = "tissue_positions|tissue_positions_list"
    return _beside(folder, prefix, stems) or _beside(folder / "spatial", prefix, stems)


def locate(path: str | Path, part: str | None = None) -> Location:
    """Resolve a file, a 10x folder or a Cell Ranger `outs` folder."""
    path = Path(path)
    if not path.exists():
        near = [p.name for p in path.parent.iterdir()] if path.parent.is_dir() else []
        raise InputError(
            f"there is no such file. {suggestion(path.name, near) if near else 'Check the path.'}"
        )
    matrix = _matrix_in(path, part) if path.is_dir() else path
    if match := _HDF5.fullmatch(matrix.name):
        return Location(matrix, positions=_positions(matrix.parent, match[1]))
    if not (match := _MATRIX.fullmatch(matrix.name)):
        return Location(matrix)
    prefix = match[1].rstrip("._-")
    genes, barcodes = (
        _beside(matrix.parent, prefix, stems) for stems in ("features|genes", "barcodes")
    )
    if not (genes and barcodes):
        missing = "barcodes.tsv" if genes else "features.tsv (or genes.tsv)"
        raise InputError(
            f"{matrix.name} has no {match[1]}{missing} beside it. Put the three files together."
        )
    positions = _positions(matrix.parent, prefix) or _positions(
        matrix.parent.parent / "spatial", prefix
    )
    return Location(matrix, genes, barcodes, positions)
