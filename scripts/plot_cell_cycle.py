from job import Job, figure_files, run

from localgenes.io.rule_files import read_table, write_table
from localgenes.plotting import cells


def main(job: Job) -> None:
    layout, cycle = read_table(job.input.layout), read_table(job.input.cycle)
    cells.cell_cycle(layout, cycle, save=figure_files(job, "cell_cycle"))
    write_table(layout.join(cycle), job.output.cell_cycle_table)


if __name__ == "__main__":
    run(main)
