"""LMD's Supplementary Figures 4 and 8 to 15: the sweeps of its robustness."""

import pandas as pd
from matplotlib.figure import Figure, SubFigure

from localgenes.benchmark.figures._parts import Part, legend_beside, stacked
from localgenes.benchmark.figures._sources import Sources
from localgenes.benchmark.outcome import OK
from localgenes.plotting.style import module_color, notice, plot, shortened
from localgenes.project.benchmark import Sweeps


def table(sources: Sources) -> pd.DataFrame:
    return pd.concat(sources.tables.values())


def _curves(sweep: str, rows: pd.DataFrame) -> Part:
    values, failed = pd.Index(rows["value"].unique()), set(rows.loc[rows["status"] != OK, "value"])
    names = [f"{value:g}" if isinstance(value, float) else str(value) for value in values]
    names = [
        name + "\nfailed" * (value in failed) for name, value in zip(names, values, strict=True)
    ]
    rows = rows.dropna(subset="measure")
    kinds = list(rows.groupby(rows["measure"].astype(str).str.split(",").str[0], sort=False))

    def draw(strip: SubFigure) -> None:
        for number, (kind, own) in enumerate(kinds or [("", rows)], start=1):
            axes = strip.add_subplot(1, max(len(kinds), 2), number)
            for (group, measure), line in own.groupby(["group", "measure"], sort=False):
                label = measure.partition(", ")[2] + ("" if group == "LMD" else f" ({group})")
                axes.plot(
                    values.get_indexer(line["value"]), line["result"], "o-", ms=4, label=label
                )
            axes.set_xticks(range(len(values)), names)
            axes.set(
                ylabel=kind,
                xlim=(-0.5, len(values) - 0.5),
                ylim=(min(0.5, own["result"].min() - 0.03), 1.02),
            )
            if kinds:
                axes.legend(fontsize=7)

    return Part(
        " ".join((Sweeps.model_fields[sweep].description or "").split()).split(". ")[0].rstrip("."),
        2.7,
        draw,
    )


def _by_type(rows: pd.DataFrame) -> Part:
    medians = rows.pivot(index="group", columns="measure", values="result")[
        rows["measure"].unique()
    ]

    def draw(strip: SubFigure) -> None:
        axes = strip.subplots()
        for number, (source, shares) in enumerate(medians.items()):
            color = module_color(number // 2 + 1)
            axes.plot(
                shares.to_numpy(),
                "o",
                color=color,
                mfc=color if number % 2 else "none",
                label=source,
            )
        axes.set_xticks(
            range(len(medians)),
            [shortened(name, 24) for name in medians.index],
            rotation=30,
            ha="right",
        )
        axes.set(ylabel="median share detected", ylim=(0, None))
        legend_beside(strip, axes)

    return Part("The share of each set of markers that a type's cells detect", 3.2, draw)


@plot
def draw(table: pd.DataFrame) -> Figure:
    if table.empty:
        return notice("No value of this sweep applies to the data set")
    sweeps = table.groupby("sweep", sort=False)
    return stacked(
        [_by_type(rows) if name == "type_bias" else _curves(name, rows) for name, rows in sweeps]
    )
