from job import Job, run

from localgenes.io.rule_files import read_h5ad, write_table
from localgenes.programs.discovery import discover
from localgenes.settings import ProgramSettings


def main(job: Job) -> None:
    study = read_h5ad(job.input.adata, "X", "layers", "obsm", "uns")
    found = discover(study, ProgramSettings.of(job.params.settings), job.params.seed, job.threads)
    write_table(found.genes, job.output.genes)
    write_table(found.markers, job.output.markers)


if __name__ == "__main__":
    run(main)
