from job import Job, run

from localgenes.io.rule_files import read_h5ad, write_h5ad
from localgenes.preprocessing.cells import labels_of, pool, subset_cells
from localgenes.preprocessing.pipeline import preprocess


def main(job: Job) -> None:
    cells = job.params.cells
    parts = [read_h5ad(path, "X", "obsm", "obsp") for path in job.input.counts]
    for column, label in cells.get("labels", ()):
        parts = [raw[(labels_of(raw.obs, column) == label).to_numpy()].copy() for raw in parts]
    donors = cells.get("donors")
    raw = pool(dict(zip(donors, parts, strict=True)), donors) if donors else parts[0]
    del parts
    if cells.get("subset"):
        raw = subset_cells(raw, **cells["subset"])
    write_h5ad(
        preprocess(
            raw, copy=False, seed=job.params.seed, threads=job.threads, **job.params.settings
        ),
        job.output.adata,
    )


if __name__ == "__main__":
    run(main)
