from job import Job, run

from localgenes.io.rule_files import read_h5ad, write_h5ad
from localgenes.preprocessing.cells import cells_of_sample, labels_of
from localgenes.preprocessing.pipeline import preprocess
from localgenes.preprocessing.pooling import in_one_spelling, pool


def main(job: Job) -> None:
    cells = job.params.cells
    files = {path: read_h5ad(path, "X", "obsm", "obsp") for path in job.input.counts}
    # Both conditions of a comparison must spell a gene alike.
    genes = {path: read_h5ad(path).var_names for path in job.input.get("compared_with", ())}
    genes = in_one_spelling(genes | {path: raw.var_names for path, raw in files.items()})
    for path in files:
        files[path].var_names = genes[path]
    parts = [
        cells_of_sample(files[own["path"]], own["split"], own["subset"])
        for own in job.params.samples
    ]
    del files
    for column, label in cells.get("labels", ()):
        parts = [raw[(labels_of(raw.obs, column) == label).to_numpy()].copy() for raw in parts]
    donors = cells.get("donors")
    raw = pool(dict(zip(donors, parts, strict=True)), donors) if donors else parts[0]
    del parts
    raw = cells_of_sample(raw, None, cells.get("subset"))
    write_h5ad(
        preprocess(
            raw, copy=False, seed=job.params.seed, threads=job.threads, **job.params.settings
        ),
        job.output.adata,
    )


if __name__ == "__main__":
    run(main)
