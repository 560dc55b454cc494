"""Contrasts in which something differs: does DiCoLo find it, and find the same again?"""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
from anndata import AnnData

from localgenes.benchmark.metrics import normalized_auprc
from localgenes.benchmark.null_trials import random_groups
from localgenes.benchmark.simulation import Planted, plant_module, random_halves, some_cells
from localgenes.benchmark.trial import Rows, Run, rows_of
from localgenes.differential.result import DicoloResult, Search
from localgenes.preprocessing.cells import SAMPLE_COLUMN, labels_of, split
from localgenes.preprocessing.pooling import pool


def _is_planted(genes: pd.Index, planted: pd.Index) -> bool:
    """A module holds at least half of the planted genes, and is at least half planted."""
    return bool(2 * genes.isin(planted).sum() >= max(len(planted), len(genes)))


def planted_modules(result: DicoloResult, planted: pd.Index) -> pd.DataFrame:
    """The rows of the modules that are the planted one."""
    members = result.genes.groupby("module").groups
    return result.modules.loc[[k for k, genes in members.items() if _is_planted(genes, planted)]]


def planted_tests(search: Search, planted: pd.Index) -> pd.DataFrame:
    """`planted_modules`, before transport."""
    own = search.tests[search.tests["side"] == 0]
    return own.loc[np.array([_is_planted(genes, planted) for genes in search.modules(0)], bool)]


def planted_halves(raw: AnnData, seed: int) -> tuple[Planted, AnnData]:
    """The paper's default simulation, in random halves of the cells."""
    first, second = random_halves(raw, seed)
    return plant_module(first, second, seed=seed), second


def _recovery(result: DicoloResult, planted: pd.Index) -> dict[str, float]:
    """The planted genes lead a ranking if they are more than half of its first few."""
    is_planted = result.genes.index.isin(planted)
    values = {
        f"leads_{column}": is_planted[result.genes[column] <= len(planted)].mean() > 0.5
        for column in ("rank", "evidence_rank")
    }
    if "significant" in result.modules:
        values["significant_module"] = planted_modules(result, planted)["significant"].any()
    return values


def blind(run: Run) -> Rows:
    """Our defaults told nothing, and the paper's procedure told the planted genes and not."""
    planted, second = planted_halves(run.raw, run.seed)
    arms = {
        "default, blind": run.contrast(planted.raw, second),
        "paper, told": run.contrast(planted.raw, second, procedure="paper", include=planted.genes),
        "paper, blind": run.contrast(planted.raw, second, procedure="paper"),
    }
    return [
        row for arm, own in arms.items() for row in rows_of(arm, **_recovery(own, planted.genes))
    ]


def blind_500(run: Run) -> Rows:
    """Our defaults told nothing, with 500 cells in each condition."""
    planted, second = planted_halves(some_cells(run.raw, 1000, run.seed), run.seed)
    tests = planted_tests(run.search(planted.raw, second), planted.genes)
    return rows_of("default, blind", significant_module=tests["significant"].any())


def replicates(run: Run) -> Rows:
    """Four samples against four, with a module in one of them or in all four.

    They are real samples if the data set names its own, and otherwise random parts of it.
    """
    if run.dataset and run.dataset.samples:
        first, second = random_groups(run, 4)
    else:
        first, second = (
            pool({f"{name}{k}": half[k::4] for k in range(4)})
            for name, half in zip("ab", random_halves(run.raw, run.seed), strict=True)
        )
    planted = plant_module(first, second, seed=run.seed)
    altered, untouched = (split(raw, SAMPLE_COLUMN) for raw in (planted.raw, first))
    best = labels_of(first.obs, SAMPLE_COLUMN)[planted.cells].mode()[0]
    arms = {"one of four": pool(untouched | {best: altered[best]}), "all four": planted.raw}
    rows = []
    for arm, own in arms.items():
        search = run.search(own, second)
        tests = planted_tests(search, planted.genes) if own is planted.raw else search.tests
        rows += rows_of(
            f"planted in {arm}", called_replicated=tests["replication"].eq("replicated").any()
        )
    return rows


def _jaccard(first: set[str], second: set[str]) -> float:
    return len(first & second) / max(len(first | second), 1)


def seeds(run: Run) -> Rows:
    """A real contrast under three seeds, with its donors as replicates and as two plain samples."""
    dataset, rows = run.described("conditions", "donors"), []
    plain = list(split(run.raw, dataset.conditions or "").values())[:2]
    by_donor = [split(raw, dataset.donors or "") for raw in plain]
    arms = {
        "by donor": [pool(own, {name: name for name in own}) for own in by_donor],
        "no replicates": [AnnData(raw.X, raw.obs[[]], raw.var) for raw in plain],
    }
    for arm, conditions in arms.items():
        searches = [replace(run, seed=3 * run.seed + k).search(*conditions) for k in range(3)]
        genes = [set(own.members.merge(own.tests.query("significant"))["gene"]) for own in searches]
        overlap = np.mean([_jaccard(*pair) for pair in combinations(genes, 2)], dtype=float)
        rows += rows_of(arm, jaccard=overlap, significant_genes=sum(map(len, genes)) / 3)
    return rows


def near_pairs(run: Run) -> Rows:
    """The paper's simulation with transport solved for near pairs, and for all."""
    planted, second = planted_halves(run.raw, run.seed)
    rows = []
    for arm in ("near", "all"):
        result = run.contrast(planted.raw, second, exact_pairs=arm)
        is_planted = result.genes.index.isin(planted.genes)
        auprcs = {
            f"auprc_{name}": normalized_auprc(-result.genes[name].to_numpy(), is_planted)
            for name in ("rank", "evidence_rank")
        }
        exact = result.exact.to_numpy().mean()
        rows += rows_of(arm, share_exact=exact, **auprcs, **_recovery(result, planted.genes))
    return rows
