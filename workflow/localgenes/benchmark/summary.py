"""The benchmarks' small files, gathered into their tables."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from localgenes.benchmark.outcome import OK, read_outcome
from localgenes.io.rule_files import read_table

_FIRST_COLUMNS = {
    "markers": ["dataset", "method", "gold_standard", "auroc"],
    "robustness": ["dataset", "sweep", "value", "group", "measure", "result"],
    "published": ["dataset", "quantity", "published", "ours"],
}
_RUN_COLUMNS = ["dataset", "method", "parameter", "value", "repeat", "arm", "normalized_auprc"]
_COST_COLUMNS = ["seconds", "peak_gb", "status", "label"]


def gathered(name: str, paths: Iterable[str]) -> pd.DataFrame:
    """Tables that are each in their data set's folder, as one. With none, only the header."""
    tables = [
        read_table(path, index=False).assign(dataset=Path(path).parent.name) for path in paths
    ]
    tables = [table for table in tables if len(table)] or [
        pd.DataFrame(columns=_FIRST_COLUMNS[name])
    ]
    return pd.concat(tables).set_index("dataset").reset_index()


def differential_table(runs: list[dict[str, Any]]) -> pd.DataFrame:
    """A row for each arm of each run. A failed run has its `status`, and no score."""
    rows = [
        run | outcome | {"arm": arm, "normalized_auprc": (outcome["result"] or {}).get(arm)}
        for run in runs
        for outcome in [read_outcome(run["path"])]
        for arm in ("told", "blind")
    ]
    return pd.DataFrame(rows, columns=_RUN_COLUMNS + _COST_COLUMNS).astype(
        {"normalized_auprc": float}
    )


def overview(markers: pd.DataFrame, differential: pd.DataFrame) -> str:
    """Each method's mean scores and its failures, as text."""
    blocks = []
    for title, table, score, by in (
        ("Mean AUROC", markers, "auroc", "gold_standard"),
        ("Mean normalized AUPRC", differential, "normalized_auprc", "arm"),
    ):
        if len(table):
            means = table.groupby(["label", by])[score].mean().unstack().round(3)
            means["failed"] = (table["status"] != OK).groupby(table["label"]).sum()
            blocks.append(
                f"{title}\n{means.rename_axis(index=None, columns=None).to_string(na_rep='')}"
            )
    if differential.empty:
        blocks.append(
            "DiCoLo was not benchmarked. List `scenarios` under `benchmark: differential`."
        )
    return "\n" + "\n\n".join(blocks) + "\n"
