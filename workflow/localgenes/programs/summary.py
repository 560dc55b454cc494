"""What each program is: its name, its cells, and the samples that have it."""

import numpy as np
import pandas as pd

from localgenes.design.model import FEWEST_CELLS
from localgenes.design.recurrence import sole_donor
from localgenes.markers.flags import technical_flags
from localgenes.modules.find import named_few
from localgenes.numerics.multiple_testing import SIGNIFICANT
from localgenes.programs.grouping import leading
from localgenes.programs.readings import Readings

_GENES_IN_A_NAME = 3
_PART_OF_ACTIVE_CELLS = 1 / 3  # that a type must have to name a program
_FEWEST_CLEAR_CELLS = 2  # in a sample that has the program; one may be a doublet


def _cell_type(activity: np.ndarray, labels: pd.Series) -> str:
    """The type in which a program is on most often, if that is twice as often as in the rest."""
    by_type = pd.Series(activity, dtype=float).groupby(labels.to_numpy()).agg(["sum", "size"])
    large = by_type[by_type["size"] >= FEWEST_CELLS]
    if len(by_type) < 2 or large.empty:
        return ""
    best = (large["sum"] / large["size"]).idxmax()
    own, rest = by_type.loc[best], by_type.drop(best).sum()
    enriched = own["sum"] / own["size"] >= 2 * rest["sum"] / rest["size"]
    return str(best) if enriched and own["sum"] > _PART_OF_ACTIVE_CELLS * activity.sum() else ""


def _flags(genes: pd.Index, unread: list[str]) -> str:
    lacking = f"most of its genes are not in the files of {', '.join(unread)}" if unread else ""
    return "; ".join(filter(None, [technical_flags(genes), lacking]))


def _recurrence(
    clear: np.ndarray, samples: np.ndarray, donors: np.ndarray, unread: list[str]
) -> dict[str, object]:
    """The samples with cells that clearly show a program, or the one donor that has nearly all."""
    cells = pd.Series(clear, dtype=float)
    by_sample = cells.groupby([donors, samples], sort=False).sum()
    present, private_to = by_sample[by_sample >= min(_FEWEST_CLEAR_CELLS, by_sample.max())], ""
    if not unread and (top := sole_donor(clear, donors)) is not None:
        present = present[present.index.get_level_values(0) == top]
        private_to = present.index[0][1] if len(present) == 1 else top
    names = present.index.get_level_values(1)
    return {"n_samples": len(names), "private_to": private_to, "samples": ", ".join(names)}


def summarize(genes: pd.DataFrame, readings: Readings, cells: pd.DataFrame) -> pd.DataFrame:
    """A row per program. `cells` has each cell's `sample`, `donor` and `label`."""
    samples, donors = (cells[name].to_numpy(object) for name in ("sample", "donor"))
    rows = [
        {
            "n_genes": (genes["program"] == program).sum(),
            "top_genes": named_few(first.index),
            "cell_type": _cell_type(readings.activity[:, k], cells["label"]),
            "active_share": readings.activity[:, k].mean(dtype=float),
            **_recurrence(readings.clear[:, k], samples, donors, readings.unread[program]),
            "flags": _flags(first.index, readings.unread[program]),
        }
        for k, (program, first) in enumerate(leading(genes).groupby("program", sort=False))
    ]
    columns = "n_genes top_genes cell_type active_share n_samples private_to samples flags"
    return with_names(pd.DataFrame(rows, readings.programs, columns.split()), genes)


def with_names(
    summary: pd.DataFrame, genes: pd.DataFrame, enrichment: pd.DataFrame | None = None
) -> pd.DataFrame:
    """`summary` with each program's best `gene_set`, and a `name` in front."""
    summary = summary.drop(columns="name", errors="ignore").assign(gene_set="")
    if enrichment is not None:
        hits = enrichment[enrichment["q_value"] < SIGNIFICANT].sort_values("p_value", kind="stable")
        # A set that only the weakest genes belong to would misname the program.
        first_genes = set(leading(genes).index)
        shared = [len(first_genes.intersection(own.split(", "))) for own in hits["genes"]]
        best = hits[np.array(shared) >= _GENES_IN_A_NAME].groupby("module")["term"].first()
        summary["gene_set"] = best.reindex(summary.index, fill_value="")
    names = []
    for program, row in summary.iterrows():
        first = genes.index[genes["program"] == program][:_GENES_IN_A_NAME]
        notes = "; ".join(filter(None, [row["cell_type"], row["gene_set"]]))
        names.append(", ".join(first) + (f" ({notes})" if notes else ""))
    summary.insert(0, "name", pd.Series(names, summary.index, object))
    return summary
