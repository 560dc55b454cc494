"""The count model that LEMUR's and miloDE's tests share: edgeR's, by edgepython."""

import edgepython as edger
import numpy as np


def design_of(replicates: np.ndarray) -> np.ndarray:
    """An intercept, and 1 for replicates 0 and 1, which are the first condition's."""
    return np.column_stack([np.ones(len(replicates)), replicates < 2])


def quasi_likelihood_test(
    counts: np.ndarray, design: np.ndarray, offsets: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For genes by replicates: the F-test's p-values, and the log2 fold changes."""
    dispersion = edger.estimate_disp(counts, design=design, offset=offsets, tagwise=False)[
        "trended.dispersion"
    ]
    fit = edger.glm_ql_fit(
        counts, design=design, dispersion=dispersion, offset=offsets, robust=True, legacy=True
    )
    table = edger.glm_ql_ftest(fit, coef=1)["table"]
    return table["PValue"].to_numpy(), table["logFC"].to_numpy()
