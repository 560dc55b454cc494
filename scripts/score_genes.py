from job import Job, run
from scipy import sparse

from localgenes.io.rule_files import read_h5ad, write_table
from localgenes.markers.eligible import unscored_genes
from localgenes.markers.score import lmd_with_profiles


def main(job: Job) -> None:
    adata, graph = read_h5ad(job.input.adata, "X", "obsm", "uns"), sparse.load_npz(job.input.graph)
    markers = lmd_with_profiles(
        adata, graph=graph, seed=job.params.seed, threads=job.threads, **job.params.settings
    )
    write_table(markers.genes, job.output.genes)
    write_table(markers.profiles, job.output.profiles)
    write_table(unscored_genes(adata, markers.genes), job.output.unscored)


if __name__ == "__main__":
    run(main)
