import pandas as pd
from job import Job, figure_files, run

from localgenes.io.rule_files import read_table, write_table
from localgenes.plotting import programs
from localgenes.plotting.style import condition_colors


def main(job: Job) -> None:
    summary, layout = read_table(job.input.summary), read_table(job.input.layout)
    columns = [f"program_{number}" for number in summary.index]
    activity = read_table(job.input.cells, columns=["cell", *columns])
    programs.programs(
        layout,
        activity.set_axis(summary.index, axis=1),
        summary,
        save=figure_files(job, "programs"),
    )
    write_table(layout.join(activity.round(3)), job.output.programs_table)

    by_sample = read_table(job.input.by_sample, index=False)
    programs.dot_plot(by_sample, summary, save=figure_files(job, "dot_plot"))
    write_table(programs.by_type(by_sample), job.output.dot_plot_table, index=False)

    sheet = pd.DataFrame(list(job.params.sheet.values()), list(job.params.sheet))
    colors = condition_colors(job.params.all_conditions)
    programs.levels(by_sample, summary, sheet, colors, save=figure_files(job, "levels"))
    write_table(by_sample.query("cells == 'all'"), job.output.levels_table, index=False)


if __name__ == "__main__":
    run(main)
