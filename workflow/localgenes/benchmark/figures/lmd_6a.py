"""LMD's Figure 6A: the module most specific to the first sample, with and without the cell cycle."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from localgenes.benchmark.figures._parts import cell_map, maps, stacked
from localgenes.benchmark.figures._sources import Sources
from localgenes.graph.layout import cell_layout
from localgenes.modules.activity import ACTIVE
from localgenes.modules.compare import locate_modules
from localgenes.plotting.style import plot
from localgenes.preprocessing.pipeline import preprocess


def table(sources: Sources) -> pd.DataFrame:
    own, second, *_ = sources.studies.values()
    here, there = (
        locate_modules(study.adata, own.modules, study.activity(own.modules)).fillna(0)
        for study in (own, second)
    )
    drop = (here["detection"] - there["detection"]) * np.sqrt(here["active_share"])
    specific = drop + 2 * (here["localized"] & ~there["localized"] & (here["active_share"] > 0.02))
    rows = []
    for name, study in sources.studies.items():
        xy, phase = study.layout, study.cycle["phase"]
        regressed = preprocess(
            study.raw, regress_cell_cycle=True, seed=study.seed, threads=study.threads
        )
        without = cell_layout(regressed, seed=study.seed, threads=study.threads).to_numpy()
        for suffix, places in (("", xy), (", cycle regressed", without)):
            rows.append(cell_map(name, f"phase{suffix}", places, label=phase))
            for number in specific.nlargest(1).index:
                activity = study.activity({number: own.modules[number]})[number]
                counts = phase[activity > ACTIVE].value_counts(sort=False)
                active = "active: " + ", ".join(
                    f"{count} {label}" for label, count in counts.items()
                )
                rows.append(
                    cell_map(
                        name,
                        active if suffix else f"module {number}: {own.modules[number][0]}",
                        places,
                        activity,
                    )
                )
    return pd.concat(rows)


@plot
def draw(table: pd.DataFrame) -> Figure:
    return stacked(
        [
            maps(
                "A  The module most specific to the first sample",
                table,
            )
        ]
    )
