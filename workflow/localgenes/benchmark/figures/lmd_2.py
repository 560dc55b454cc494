"""LMD's Figure 2: its ranking against each other method's, and the genes that they disagree on."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure, SubFigure

from localgenes.benchmark.figures._parts import (
    Part,
    cell_map,
    joined,
    maps,
    parts_of,
    scaled,
    stacked,
)
from localgenes.benchmark.figures._sources import Sources
from localgenes.benchmark.metrics import concordance
from localgenes.plotting.style import (
    ACCENT,
    MUTED,
    SECOND,
    plot,
)

_HIGH, _LOW = 100, 500


def table(sources: Sources) -> pd.DataFrame:
    study, ranks = sources.first, sources.tables["ranks"].set_index("gene")
    labels = sources.tables["measures"].groupby("method")["label"].first()
    pairs, shown = [], []
    for method in ranks.columns.drop("lmd"):
        both = pd.DataFrame({"lmd_rank": ranks["lmd"], "other_rank": ranks[method]})
        pairs.append(both.reset_index().assign(method=labels[method]))
        for row, (high, low) in {
            "LMD alone": both,
            "the other alone": both.iloc[:, ::-1],
        }.items():
            if (alone := (both[high] <= _HIGH) & (both[low] > _LOW)).any():
                gene = both.loc[alone, high].idxmin()
                shown.append(
                    cell_map(
                        row,
                        f"{gene}; {labels[method]}",
                        study.layout,
                        scaled(study.expression(gene)),
                    )
                )
    return joined({"A": pd.concat(pairs)} | ({"B": pd.concat(shown)} if shown else {}))


@plot
def draw(table: pd.DataFrame) -> Figure:
    parts = parts_of(table)
    methods = list(parts["A"].groupby("method", sort=False))
    rows = -(-len(methods) // 4)

    def scatters(strip: SubFigure) -> None:
        for number, (method, genes) in enumerate(methods, start=1):
            axes, ours, theirs = (
                strip.add_subplot(rows, 4, number),
                genes["lmd_rank"],
                genes["other_rank"],
            )
            alone = [(ours <= _HIGH) & (theirs > _LOW), (theirs <= _HIGH) & (ours > _LOW)]
            axes.scatter(
                np.log10(ours),
                np.log10(theirs),
                4,
                np.select(alone, [ACCENT, SECOND], MUTED),
                linewidths=0,
                rasterized=True,
            )
            axes.set_title(f"{method}\nr = {concordance(ours, theirs):.2f}", size=8)
        strip.supxlabel(
            "log10 rank in LMD (orange: its top 100, beyond the other's 500; blue: the reverse)",
            size=9,
        )
        strip.supylabel("log10 rank in the other method", size=9)

    strips = [Part("A  Rankings", 2.3 * rows, scatters)]
    if "B" in parts:
        cells = parts["B"].copy()
        turn = cells.groupby("row")["title"].transform(lambda titles: pd.factorize(titles)[0] // 6)
        cells["row"] += turn.map(lambda number: f" ({number + 1})" if number else "")
        strips.append(
            maps(
                "B  The best gene that only one of the two ranks high",
                cells.sort_values("row", kind="stable"),
                "expression / its 99th percentile",
            )
        )
    return stacked(strips)
