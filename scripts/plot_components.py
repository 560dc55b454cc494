from job import Job, figure_files, run

from localgenes.io.rule_files import read_table, write_table
from localgenes.plotting import differential


def main(job: Job) -> None:
    spectrum, loadings = read_table(job.input.spectrum), read_table(job.input.loadings)
    differential.spectrum(spectrum, save=figure_files(job, "spectrum"))
    write_table(spectrum, job.output.spectrum_table)
    differential.loadings(loadings, save=figure_files(job, "loadings"))
    write_table(loadings, job.output.loadings_table)


if __name__ == "__main__":
    run(main)
