from job import Job, run

from localgenes.io.rule_files import read_table, write_table
from localgenes.plotting import programs


def main(job: Job) -> None:
    summary, layout = read_table(job.input.summary), read_table(job.input.layout)
    columns = [f"program_{number}" for number in summary.index]
    activity = read_table(job.input.cells, columns=["cell", *columns])
    programs.programs(
        layout, activity.set_axis(summary.index, axis=1), summary, save=job.output.programs
    )
    write_table(layout.join(activity.round(3)), job.output.programs_table)


if __name__ == "__main__":
    run(main)
