from job import Job, figure_files, run

from localgenes.io.rule_files import read_table, write_table
from localgenes.plotting import programs


def main(job: Job) -> None:
    levels = read_table(job.input.changes, index=False).query("measure == 'level'")
    programs.changes(levels, save=figure_files(job, "changes"))
    write_table(levels, job.output.changes_table, index=False)


if __name__ == "__main__":
    run(main)
