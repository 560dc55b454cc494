from job import Job, figure_files, run

from localgenes.io.rule_files import read_h5ad, read_table, write_table
from localgenes.plotting import cells


def main(job: Job) -> None:
    adata, layout = read_h5ad(job.input.adata, "X"), read_table(job.input.layout)
    expression = adata[:, [gene for gene in job.params.genes if gene in adata.var_names]].to_df()
    cells.genes(layout, expression, save=figure_files(job, "genes"))
    write_table(layout.join(expression), job.output.genes_table)


if __name__ == "__main__":
    run(main)
