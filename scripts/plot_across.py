from pathlib import Path

import pandas as pd
from job import Job, figure_files, run

from localgenes.io.rule_files import read_table, write_table
from localgenes.modules.across import representatives
from localgenes.plotting import cells, modules

ROWS_OF_SHARES, ROWS_OF_CELLS = 70, 8


def main(job: Job) -> None:
    summary = read_table(job.input.summary)
    chosen = representatives(read_table(job.input.by_sample), summary, ROWS_OF_SHARES)
    shares = (
        summary.loc[chosen]
        .sort_values("n_samples", ascending=False, kind="stable")
        .filter(regex="^share:")
    )
    shares = shares.rename(columns=lambda name: name.removeprefix("share:"))
    modules.across_samples(shares, save=figure_files(job, "across_samples"))
    write_table(shares, job.output.across_samples_table)

    drawn = chosen[:ROWS_OF_CELLS]
    parts = {
        Path(layout).parent.name: read_table(layout)
        .set_axis(["x", "y"], axis=1)
        .join(read_table(activity, columns=["cell", *drawn])[drawn])
        for layout, activity in zip(job.input.layouts, job.input.activities, strict=True)
    }
    table = pd.concat(parts, names=["sample"]).reset_index()
    cells.side_by_side(table, by="sample", save=figure_files(job, "across_cells"))
    write_table(table, job.output.across_cells_table, index=False)


if __name__ == "__main__":
    run(main)
