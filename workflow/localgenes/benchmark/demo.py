"""The demo's data: 700 real blood cells that scanpy ships (10x Genomics; Zheng et al. 2017)."""

import warnings

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from localgenes.benchmark.simulation import plant_module, random_halves
from localgenes.numerics.matrices import as_expression
from localgenes.preprocessing.scores import CYCLE_GENES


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


def with_simulated_cycle(raw: AnnData) -> AnnData:
    """With made-up counts of 24 genes of the cell cycle, which the papers' figures need."""
    rng = np.random.default_rng(0)
    genes = [pd.Index(own).difference(raw.var_names)[:12] for own in CYCLE_GENES.values()]
    phase = rng.choice(3, (raw.n_obs, 1), p=[0.1, 0.1, 0.8])
    counts = rng.poisson(np.where(phase == np.repeat([0, 1], 12), 1, 0.02))
    var = pd.DataFrame(index=raw.var_names.append(genes))
    return AnnData(as_expression(sparse.hstack([raw.X, counts], "csr")), raw.obs, var)


def demo_samples() -> dict[str, AnnData]:
    """All the cells, and two random halves of them, one with a simulated module.

    Each half is dealt into three parts, which stand in for replicates.
    """
    blood = blood_cells()
    first, second = random_halves(blood, seed=0)
    planted = plant_module(first, second, seed=0)
    planted.raw.var["simulated"] = planted.raw.var_names.isin(planted.genes)
    planted.raw.obs["simulated_module"] = planted.cells
    for half in (planted.raw, second):
        half.obs["replicate"] = pd.Categorical(np.arange(half.n_obs) % 3 + 1).rename_categories(str)
    return {"blood": blood, "half_simulated": planted.raw, "half_untouched": second}
