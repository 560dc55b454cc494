import pandas as pd
from job import Job, run

from localgenes.enrichment.overlap import enrich
from localgenes.errors import concerning
from localgenes.io.rule_files import read_table, write_table


def main(job: Job) -> None:
    background = read_table(job.input.genes).index
    modules = read_table(job.input.modules).rename(columns={"program": "module"})
    modules = modules.astype({"module": "Int64"})
    tables = []
    for name, path in zip(job.params.collections, job.input.gene_sets, strict=True):
        with concerning(f"gene sets {path}"):
            tables.append(enrich(modules, path, background, **job.params.settings))
        tables[-1].insert(1, "collection", name)
    table = pd.concat([table for table in tables if len(table)] or tables)
    write_table(
        table.sort_values(["module", "p_value"], kind="stable"), job.output.enrichment, index=False
    )


if __name__ == "__main__":
    run(main)
