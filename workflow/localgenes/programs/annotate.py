"""Results written into an AnnData, under names that h5ad can store."""

import pandas as pd
from anndata import AnnData

from localgenes.errors import InputError, listing
from localgenes.programs.find import Programs


def _add_to_cells(adata: AnnData, table: pd.DataFrame, prefix: str) -> None:
    if not table.index.equals(adata.obs_names):
        if not table.index.is_unique or not table.index.isin(adata.obs_names).any():
            raise InputError(
                f"the results are of other cells ({listing(table.index[:2])}) than the data "
                f"({listing(adata.obs_names[:2])}). Give the object that they were computed from."
            )
        table = table.reindex(adata.obs_names)
    # Columns of an earlier call would pass for part of this result.
    earlier = adata.obs.columns[adata.obs.columns.astype(str).str.fullmatch(rf"{prefix}\d+")]
    added = {f"{prefix}{name}".replace("/", "_"): own.to_numpy() for name, own in table.items()}
    adata.obs = adata.obs.drop(columns=earlier).assign(**added)


def annotate(
    adata: AnnData,
    *,
    markers: pd.DataFrame | None = None,
    modules: pd.DataFrame | None = None,
    activity: pd.DataFrame | None = None,
    programs: Programs | None = None,
) -> None:
    """Write results into `adata`, in place, for scanpy's plots and for `write_h5ad`.

    Parameters
    ----------
    adata : AnnData, shape (n_cells, n_genes)
        Cells and genes are matched by name. Those without a result get NaN.
    markers
        From `lmd`. Its columns go to `var`, as `lmd_score`, `lmd_rank` and so on.
    modules
        From `find_modules`. It becomes `var["lmd_module"]`.
    activity
        From `module_activity`. It goes to `obs`, as `module_1`, `module_2` and so on.
    programs
        From `find_programs`. It gives `program_1` and so on in `obs`, `program` and
        `program_weight` in `var`, and the summary in `uns["programs"]`.
    """
    if activity is not None:
        _add_to_cells(adata, activity, "module_")
    if programs is not None:
        _add_to_cells(adata, programs.activity, "program_")
        genes = programs.genes.reindex(adata.var_names).astype(float)
        adata.var = adata.var.assign(program=genes["program"], program_weight=genes["weight"])
        adata.uns["programs"] = programs.summary.rename(index=str)
    for table in (markers, modules):
        for name, column in () if table is None else table.items():
            own = column.reindex(adata.var_names)
            adata.var[f"lmd_{name}"] = own.eq(True) if column.dtype == bool else own.astype(float)
