"""Reading one sample."""

from pathlib import Path

import anndata
from anndata import AnnData

from localgenes.errors import InputError, concerning
from localgenes.matrices import as_expression


def read(path: str | Path) -> AnnData:
    """Read an h5ad file, a 10x .h5 file or a 10x folder, with the counts in `X`."""
    path = Path(path)
    with concerning(str(path)):
        if not path.exists():
            raise InputError("there is no such file. Check the path.")
        if path.suffix == ".h5ad":
            adata = anndata.read_h5ad(path)
        else:
            import scanpy

            adata = scanpy.read_10x_mtx(path) if path.is_dir() else scanpy.read_10x_h5(path)
        adata.X = as_expression(adata.layers.get("counts", adata.X))
    adata.var_names_make_unique()
    return adata
