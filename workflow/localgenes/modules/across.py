"""Where the samples' modules are found, in one table for all samples."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from localgenes.modules.compare import SPECIFIC

_LEAST_ACTIVE_SHARE = 0.01
_LEAST_GENES_FOUND = 0.5  # of the most that any sample has; with fewer, a module is not scored


def _shares(by_sample: pd.DataFrame, percentiles: pd.DataFrame) -> pd.Series:
    """The share of active cells in each row of `by_sample`; missing where the module is not found.

    A module that is on in every cell is not localized, and the sample's own mixture cannot see it.
    So there the cells are counted against the threshold of the samples in which it is localized.
    """
    localized = by_sample["localized"].astype(bool).to_numpy()
    threshold = by_sample["threshold"][localized].groupby(level=0).median().reindex(by_sample.index)
    above = (percentiles.to_numpy() > threshold.to_numpy(float)[:, None]).mean(axis=1)
    elsewhere = np.where(above >= _LEAST_ACTIVE_SHARE, above, np.nan)
    return by_sample["active_share"].astype(float).where(localized, elsewhere)


def summarize_across(
    by_sample: pd.DataFrame, percentiles: pd.DataFrame, conditions: Mapping[str, str | None]
) -> pd.DataFrame:
    """A row per module: where it is localized or active, and in what share of the cells.

    `by_sample` and `percentiles` have the same rows, one per module and `sample`, from
    `locate_modules` and `module_percentiles`. `conditions` has every sample, scored or not.
    """
    rows = by_sample.assign(share=_shares(by_sample, percentiles))
    scored = list(dict.fromkeys(rows["sample"]))
    table = {}
    for module, own in rows.groupby(level=0, sort=False):
        own = own.set_index("sample")
        localized, found = own.index[own["localized"].astype(bool)], own.index[own["share"].notna()]
        absent = own.index[own["genes_found"] >= _LEAST_GENES_FOUND * own["genes_found"].max()]
        # Only a sample that was scored, and lacks the module, speaks for its absence.
        possible = {conditions[name] for name in conditions if name in found or name not in absent}
        is_exclusive = (
            len(found) and len(possible) == 1 and len(set(conditions.values()) - {None}) > 1
        )
        table[module] = {
            "status": ("not localized", "specific", "shared")[min(len(found), 2)],
            "n_samples": len(localized),
            "localized_in": ", ".join(localized),
            "active_in": ", ".join(found.difference(localized, sort=False)),
            "only_in_condition": possible.pop() if is_exclusive else None,
            **own["share"].add_prefix("share:"),
        }
    columns = ["status", "n_samples", "localized_in", "active_in", "only_in_condition"]
    summary = pd.DataFrame.from_dict(table, orient="index")
    return summary.reindex(columns=[*columns, *(f"share:{s}" for s in scored)]).rename_axis(
        "module"
    )


def representatives(by_sample: pd.DataFrame, summary: pd.DataFrame, count: int) -> list[str]:
    """Up to `count` localized modules that do not match each other: signatures, then the sources in turn."""
    source = pd.Index([name.partition(":")[0] for name in summary.index], dtype=object)
    turn = (
        pd.Series(0, summary.index)
        .groupby(source)
        .cumcount()
        .where(source.isin(by_sample["sample"]), -1)
    )
    alike = by_sample[by_sample["jaccard"] > SPECIFIC]
    pairs = set(zip(alike.index, alike["match"], strict=True))
    chosen: list[str] = []
    for module in turn[(summary["n_samples"] > 0) | (turn < 0)].sort_values(kind="stable").index:
        if turn[module] < 0 or not any(
            (module, other) in pairs or (other, module) in pairs for other in chosen
        ):
            chosen.append(module)
    return chosen[:count]
