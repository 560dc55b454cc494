import numpy as np
import pandas as pd
from job import Job, run

from localgenes.differential.components import compare_conditions
from localgenes.io.store import write_table
from localgenes.settings import OperatorSettings


def main(job: Job) -> None:
    own, other = dict(np.load(job.input.own)), dict(np.load(job.input.other))
    genes, settings = pd.Index(own["genes"]), OperatorSettings.of(job.params.settings)
    components = compare_conditions(
        own["distances"], other["distances"], genes, settings, job.threads
    )
    write_table(components.genes, job.output.genes)
    write_table(components.spectrum, job.output.spectrum)
    write_table(components.loadings, job.output.loadings)


if __name__ == "__main__":
    run(main)
