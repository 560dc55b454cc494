import pandas as pd
from job import Job, run
from scipy import sparse

from localgenes.io.rule_files import read_h5ad, read_table, write_h5ad, write_table


def main(job: Job) -> None:
    adata = read_h5ad(job.input.adata, "X", "layers", "obsm", "obsp", "uns")
    layout, activity = read_table(job.input.layout), read_table(job.input.activity)
    cycle = [read_table(job.input.cycle)] if job.input.get("cycle") else []
    added = pd.concat([activity.add_prefix("module_"), *cycle], axis=1)
    write_table(added.join(layout), job.output.cells)

    genes = read_table(job.input.genes).join(read_table(job.input.modules)).add_prefix("lmd_")
    genes = genes.reindex(adata.var_names).assign(
        lmd_selected=lambda table: table["lmd_selected"].eq(True),
        lmd_housekeeping=lambda table: table["lmd_housekeeping"].eq(True),
        lmd_unscored=read_table(job.input.unscored)["reason"].astype("category"),
    )
    adata.var = adata.var.assign(**genes.astype({"lmd_module": float}))
    adata.obs = adata.obs.assign(**added)
    adata.obsm["X_layout"] = layout.to_numpy()
    adata.obsp["lmd_graph"] = sparse.load_npz(job.input.graph)
    write_h5ad(adata, job.output.adata)


if __name__ == "__main__":
    run(main)
