"""The demo's data: 700 real blood cells that scanpy ships (10x Genomics; Zheng et al. 2017)."""

import warnings

import numpy as np
import pandas as pd
from anndata import AnnData

from localgenes.benchmark.simulation import plant_module, random_halves
from localgenes.numerics.matrices import as_expression


def blood_cells() -> AnnData:
    """The counts of 765 genes, with the authors' labels in `obs["cell_type"]`."""
    import scanpy

    with warnings.catch_warnings(action="ignore"):  # the file is in an old form of h5ad
        bundled = scanpy.datasets.pbmc68k_reduced()
    if "counts" in bundled.layers:
        counts = bundled.layers["counts"]
    else:
        depth = bundled.obs["n_counts"].to_numpy()[:, None]
        counts = np.rint(np.expm1(bundled.raw.X.toarray()) * depth / 1e4)
    obs = pd.DataFrame({"cell_type": bundled.obs["bulk_labels"]})
    return AnnData(as_expression(counts), obs, pd.DataFrame(index=bundled.var_names))


def demo_samples() -> dict[str, AnnData]:
    """All the cells, and two random halves of them, one with a simulated module."""
    blood = blood_cells()
    first, second = random_halves(blood, seed=0)
    planted = plant_module(first, second, seed=0)
    planted.raw.var["simulated"] = planted.raw.var_names.isin(planted.genes)
    planted.raw.obs["simulated_module"] = planted.cells
    return {"blood": blood, "half_simulated": planted.raw, "half_untouched": second}
