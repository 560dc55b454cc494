from job import Job, run

from localgenes.io.rule_files import read_h5ad, read_table, write_table
from localgenes.modules.activity import module_activity
from localgenes.modules.compare import module_cell_types
from localgenes.preprocessing.cells import cell_types


def main(job: Job) -> None:
    adata, modules = read_h5ad(job.input.adata, "X"), read_table(job.input.modules)
    activity = module_activity(adata, modules, seed=job.params.seed, threads=job.threads)
    write_table(activity, job.output.activity)
    table = module_cell_types(activity, cell_types(adata.obs, job.params.labels))
    write_table(table, job.output.cell_types, index=False)


if __name__ == "__main__":
    run(main)
