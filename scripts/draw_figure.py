from importlib import import_module
from pathlib import Path

from job import Job, run

from localgenes.benchmark.figures._sources import Sources, Study
from localgenes.io.rule_files import read_h5ad, read_table, write_table


def main(job: Job) -> None:
    figure, seed = (
        import_module(f"localgenes.benchmark.figures.{job.params.module}"),
        job.params.seed,
    )
    sources = Sources(
        {
            Path(path).parent.name: Study.load(path, seed, job.threads)
            for path in job.input.get("adatas", [])
        },
        [read_h5ad(path, "X") for path in job.input.get("conditions", [])],
        {Path(path).stem: read_table(path, index=False) for path in job.input.get("tables", [])},
        list(job.input.get("gene_sets", [])),
        job.params.genes,
        job.params.dicolo,
        seed,
        job.threads,
    )
    table = figure.table(sources)
    write_table(table, job.output.table, index=False)
    figure.draw(table, save=[job.output.pdf, job.output.png])


if __name__ == "__main__":
    run(main)
