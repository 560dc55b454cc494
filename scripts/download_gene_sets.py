from job import Job, run

from localgenes.io.download import download
from localgenes.io.genesets import read_gene_sets


def main(job: Job) -> None:
    url = f"{job.params.mirror.rstrip('/')}/{job.wildcards.release}/{job.wildcards.name}.gmt"
    download(url, job.output.gene_sets, validate=read_gene_sets)


if __name__ == "__main__":
    run(main)
