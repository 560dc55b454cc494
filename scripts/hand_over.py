import pandas as pd
from job import Job, run
from scipy import sparse

from localgenes.io.rule_files import read_h5ad, read_table, write_h5ad, write_table
from localgenes.programs.annotate import annotate


def main(job: Job) -> None:
    adata = read_h5ad(job.input.adata, "X", "layers", "obsm", "obsp", "uns")
    layout, activity = read_table(job.input.layout), read_table(job.input.activity)
    cycle = read_table(job.input.cycle) if job.input.get("cycle") else layout[[]]
    write_table(
        pd.concat([activity.add_prefix("module_"), cycle, layout], axis=1), job.output.cells
    )

    markers, modules = read_table(job.input.genes), read_table(job.input.modules)
    annotate(adata, markers=markers, modules=modules, activity=activity)
    adata.var["lmd_unscored"] = read_table(job.input.unscored)["reason"].astype("category")
    adata.obs = adata.obs.assign(**cycle)
    adata.obsm["X_layout"] = layout.to_numpy()
    adata.obsp["lmd_graph"] = sparse.load_npz(job.input.graph)
    write_h5ad(adata, job.output.adata)


if __name__ == "__main__":
    run(main)
