from job import Job, run

from localgenes.io.rule_files import read_h5ad, read_table, write_distances, write_table
from localgenes.modules.activity import module_activity
from localgenes.modules.compare import module_cell_types
from localgenes.modules.find import find_modules_in_detail
from localgenes.preprocessing.cells import cell_types


def main(job: Job) -> None:
    adata, markers = read_h5ad(job.input.adata, "X"), read_table(job.input.genes)
    modules = find_modules_in_detail(
        adata, markers, seed=job.params.seed, threads=job.threads, **job.params.settings
    )
    write_table(modules.genes, job.output.modules)
    write_table(modules.summary, job.output.summary)
    write_distances(modules.distances, job.output.distances)

    activity = module_activity(adata, modules.genes, seed=job.params.seed, threads=job.threads)
    write_table(activity, job.output.activity)
    table = module_cell_types(activity, cell_types(adata.obs, job.params.labels))
    write_table(table, job.output.cell_types, index=False)


if __name__ == "__main__":
    run(main)
