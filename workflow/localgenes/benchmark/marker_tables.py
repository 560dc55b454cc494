"""The marker benchmark's measures, from each method's ranking of one data set."""

from typing import Any

import numpy as np
import pandas as pd

from localgenes.benchmark.datasets import LABEL, Prepared
from localgenes.benchmark.metrics import best, concordance, density_index, specificity
from localgenes.project.benchmark import Published

Outcomes = dict[str, dict[str, Any]]


def rank_table(data: Prepared, outcomes: Outcomes) -> pd.DataFrame:
    """Genes by the methods that did not fail."""
    ranks = {name: own["result"] for name, own in outcomes.items() if own["result"] is not None}
    return pd.DataFrame(ranks, data.genes.rename("gene"))


def measures(data: Prepared, outcomes: Outcomes) -> pd.DataFrame:
    """A row per method and gold standard. A failed method has its `status`, and no measures."""
    ranks, rows = rank_table(data, outcomes), []
    for method, outcome in outcomes.items():
        aurocs, own = (
            dict.fromkeys(data.standards, np.nan),
            {"specificity": np.nan, "concordance": np.nan},
        )
        if method in ranks:
            aurocs, top = data.aurocs(ranks[method]), best(ranks[method], 100)
            if LABEL in data.adata.obs and len(top):
                own["specificity"] = specificity(data.tested, data.adata.obs[LABEL], top)
            if "lmd" in ranks:
                own["concordance"] = concordance(ranks[method], ranks["lmd"])
        costs = {name: outcome[name] for name in ("seconds", "peak_gb", "status", "label")}
        rows += [
            {"method": method, "gold_standard": name, "auroc": value} | own | costs
            for name, value in aurocs.items()
        ]
    return pd.DataFrame(rows)


def densities(data: Prepared, outcomes: Outcomes, sizes: list[int]) -> pd.DataFrame:
    """The density index of each method's top genes, and of all genes."""
    chosen = [
        (method, outcomes[method]["label"], genes)
        for method, ranks in rank_table(data, outcomes).items()
        for size in sizes
        if len(genes := best(ranks, size)) == size
    ]
    rows = [
        (method, label, len(genes), *density_index(data.tested[:, genes].X, data.threads))
        for method, label, genes in [*chosen, ("all", "all genes", data.genes)]
    ]
    return pd.DataFrame(
        rows, columns=["method", "label", "genes", "density_index", "dropped_share"]
    )


def against_published(data: Prepared, published: Published) -> pd.DataFrame:
    """The paper's figures for a data set, beside ours."""
    rows: list[tuple] = []
    if published.scores or published.selected:
        ours = data.lmd()
        for rank, (gene, score) in enumerate(published.scores.items(), start=1):
            rows += [
                (f"rank of {gene}", rank, ours["rank"].get(gene)),
                (f"score of {gene}", score, ours["score"].get(gene)),
            ]
        if published.selected:
            rows.append(("genes at the knee", published.selected, ours["selected"].sum()))
    return pd.DataFrame(rows, columns=["quantity", "published", "ours"])
