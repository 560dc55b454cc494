from job import Job, figure_files, run

from localgenes.io.rule_files import read_distances, read_table, write_table
from localgenes.plotting import cells, modules


def main(job: Job) -> None:
    distances, genes = read_distances(job.input.distances), read_table(job.input.modules)
    modules.heatmap(distances, genes, save=figure_files(job, "heatmap"))
    write_table(modules.tree_order(distances, genes), job.output.heatmap_table)

    layout, activity = read_table(job.input.layout), read_table(job.input.activity)
    cells.activity(layout, activity, save=figure_files(job, "activity"))
    write_table(layout.join(activity), job.output.activity_table)

    types = read_table(job.input.cell_types, index=False)
    modules.cell_types(types, save=figure_files(job, "cell_types"))
    write_table(types, job.output.cell_types_table, index=False)


if __name__ == "__main__":
    run(main)
