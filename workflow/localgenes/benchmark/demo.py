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


def demo_study(blood: AnnData) -> AnnData:
    """The cells dealt into six samples. In three, half of the myeloid cells get a simulated response.

    Its genes are named SIM1, SIM2 and so on, so that no real gene seems to respond.
    """
    rng = np.random.default_rng(0)
    # The first sample is large enough to have markers and modules of its own.
    part = rng.permutation(np.repeat(np.arange(6), [250, 90, 90, 90, 90, 90]))
    is_myeloid = blood.obs["cell_type"].isin(["CD14+ Monocyte", "Dendritic"]).to_numpy()
    responds = is_myeloid & (part < 3) & (rng.random(blood.n_obs) < 0.5)
    counts = rng.poisson(np.where(responds, 1, 0.03)[:, None], (blood.n_obs, 20))
    names = np.array([f"{name}_{k}" for name in ("simulated", "untouched") for k in (1, 2, 3)])
    genes = blood.var_names.append(pd.Index([f"SIM{k}" for k in range(1, 21)]))
    return AnnData(
        as_expression(sparse.hstack([blood.X, counts], "csr")),
        blood.obs.assign(sample=pd.Categorical(names[part])),
        pd.DataFrame(index=genes),
    )


def demo_samples() -> dict[str, AnnData]:
    """All the cells, and two random halves of them, one with the DiCoLo paper's simulated module."""
    blood = blood_cells()
    first, second = random_halves(blood, seed=0)
    planted = plant_module(first, second, seed=0)
    planted.raw.var["simulated"] = planted.raw.var_names.isin(planted.genes)
    planted.raw.obs["simulated_module"] = planted.cells
    return {"blood": blood, "half_simulated": planted.raw, "half_untouched": second}
