from job import Job, run
from scipy import sparse

from localgenes.graph.build import cell_graph
from localgenes.io.rule_files import read_h5ad


def main(job: Job) -> None:
    adata = read_h5ad(job.input.adata, "obsm", "obsp")
    sparse.save_npz(job.output.graph, cell_graph(adata, threads=job.threads, **job.params.settings))


if __name__ == "__main__":
    run(main)
