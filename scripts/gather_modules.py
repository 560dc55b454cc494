from pathlib import Path

import pandas as pd
from job import Job, run

from localgenes.io.genesets import read_gene_sets
from localgenes.io.rule_files import read_table, write_table
from localgenes.modules.compare import catalogue


def main(job: Job) -> None:
    signatures = dict(
        zip(job.params.signatures, map(read_gene_sets, job.input.signatures), strict=True)
    )
    modules = {Path(path).parent.name: read_table(path) for path in job.input.modules}
    rows = [
        (gene, name) for name, genes in catalogue(signatures | modules).items() for gene in genes
    ]
    write_table(pd.DataFrame(rows, columns=["gene", "module"]), job.output.catalogue, index=False)


if __name__ == "__main__":
    run(main)
