import pandas as pd
from job import Job, run

from localgenes.differential.stages import dicolo
from localgenes.io.rule_files import read_h5ad, write_table


def main(job: Job) -> None:
    first, second = (read_h5ad(path, "X", "layers", "obsm") for path in job.input.adatas)
    setting, value = job.wildcards.setting, int(job.wildcards.value)
    result = dicolo(
        first,
        second,
        seed=job.params.seed,
        threads=job.threads,
        **job.params.dicolo | {setting: value},
    )
    genes = dict(zip(job.params.names, (result.genes, result.reverse.genes), strict=True))
    write_table(
        pd.concat(genes, names=["condition"]).assign(setting=setting, value=value), job.output.genes
    )


if __name__ == "__main__":
    run(main)
