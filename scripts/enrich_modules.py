from job import Job, run

from localgenes.enrichment.overlap import enrich_collections
from localgenes.io.rule_files import read_table, write_table
from localgenes.settings import TermSettings


def main(job: Job) -> None:
    modules = read_table(job.input.modules).rename(columns={"program": "module"})
    table = enrich_collections(
        modules.astype({"module": "Int64"}),
        dict(zip(job.params.collections, job.input.gene_sets, strict=True)),
        read_table(job.input.genes).index,
        TermSettings.of(job.params.settings),
        unchecked=job.params.downloaded,
    )
    write_table(table, job.output.enrichment, index=False)


if __name__ == "__main__":
    run(main)
