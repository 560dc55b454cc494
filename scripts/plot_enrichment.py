from job import Job, run

from localgenes.io.rule_files import read_table, write_table
from localgenes.plotting import modules


def main(job: Job) -> None:
    terms = modules.top_terms(read_table(job.input.enrichment, index=False))
    modules.enrichment(terms, save=job.output.enrichment)
    write_table(terms, job.output.enrichment_table, index=False)


if __name__ == "__main__":
    run(main)
