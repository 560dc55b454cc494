from job import Job, run

from localgenes.benchmark.summary import differential_table, gathered, overview
from localgenes.errors import InputError
from localgenes.io.rule_files import write_table


def main(job: Job) -> str:
    if not len(job.input):
        raise InputError(
            "nothing is to be benchmarked. Give a data set under `benchmark` its `labels`."
        )
    tables = {
        name: gathered(name, job.input[name]) for name in ("markers", "robustness", "published")
    }
    tables["differential"] = differential_table(job.params.runs)
    for name, table in tables.items():
        write_table(table, job.output[name], index=False)
    return overview(tables["markers"], tables["differential"])


if __name__ == "__main__":
    run(main)
