from job import Job, run
from scipy import sparse

from localgenes.io.rule_files import read_h5ad, read_table, write_table
from localgenes.modules.activity import activity_of_matched, matched_sets
from localgenes.modules.compare import best_matches, locate_modules, module_percentiles


def main(job: Job) -> None:
    adata, modules = read_h5ad(job.input.adata, "X"), read_table(job.input.catalogue)
    sets = matched_sets(modules, adata.var_names)
    activity = activity_of_matched(adata, sets, job.params.seed, job.threads)
    write_table(activity, job.output.activity)
    own = [name for name in activity if name.startswith(f"{job.wildcards.sample}:")]
    table = locate_modules(adata, modules, activity, sparse.load_npz(job.input.graph))
    write_table(table.join(best_matches(activity, own)), job.output.modules)
    write_table(module_percentiles(adata, modules), job.output.percentiles)


if __name__ == "__main__":
    run(main)
