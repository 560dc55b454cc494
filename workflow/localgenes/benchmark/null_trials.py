"""Contrasts in which nothing differs, so that any finding of DiCoLo's is false."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from localgenes.benchmark.trial import Rows, Run, rows_of
from localgenes.preprocessing.pooling import pool

_NOISE_CELLS = 1000
_GROUP_SIZES = (3, 4, 2, 5)


def _findings(run: Run, arm: str, first: AnnData, second: AnnData) -> Rows:
    tests = run.search(first, second).tests
    return rows_of(arm, any_significant=tests["significant"].any(), modules_tested=len(tests))


def independent_genes(cells: int, genes: int, rng: np.random.Generator) -> AnnData:
    """Overdispersed counts of genes that owe nothing to each other or to the cell."""
    counts = rng.poisson(np.geomspace(0.02, 3, genes) * rng.exponential(size=(cells, genes)))
    var = pd.DataFrame(index=[f"gene {k}" for k in range(genes)])
    return AnnData(sparse.csr_matrix(counts, dtype=np.float32), var=var)


def noise(run: Run) -> Rows:
    """Two conditions of 300 independent genes, and two of 2,000. It does not read the data set."""
    rng, rows = np.random.default_rng(run.seed), []
    for genes in (300, 2000):
        first, second = (independent_genes(_NOISE_CELLS, genes, rng) for _ in range(2))
        rows += _findings(run, f"{genes} genes", first, second)
    return rows


def two_parts(
    parts: Callable[[AnnData, int], tuple[AnnData, AnnData]],
    alter: Callable[[AnnData, int], AnnData] = lambda raw, _: raw,
) -> Callable[[Run], Rows]:
    """The trial of two random `parts` of the cells, the second one altered."""

    def trial(run: Run) -> Rows:
        first, second = parts(run.raw, run.seed)
        return _findings(run, "default", first, alter(second, run.seed))

    return trial


def random_groups(run: Run, size: int) -> list[AnnData]:
    """Two groups of `size` random samples, or of half of them if that is fewer."""
    samples = run.samples()
    names = np.random.default_rng(run.seed).permutation(list(samples))
    size = min(size, len(names) // 2)
    return [pool({name: samples[name] for name in names[k : k + size]}) for k in (0, size)]


def random_donors(run: Run) -> Rows:
    """Random groups of real donors. The repeats take turns at 3, 4, 2 and 5 in each."""
    return _findings(
        run, "default", *random_groups(run, _GROUP_SIZES[run.seed % len(_GROUP_SIZES)])
    )
