from job import Job, figure_files, run

from localgenes.io.rule_files import read_table, write_table
from localgenes.plotting import modules


def main(job: Job) -> None:
    terms = modules.top_terms(read_table(job.input.enrichment, index=False))
    modules.enrichment(terms, save=figure_files(job, "enrichment"))
    write_table(terms, job.output.enrichment_table, index=False)


if __name__ == "__main__":
    run(main)
