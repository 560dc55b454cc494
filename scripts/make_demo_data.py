from job import Job, run

from localgenes.benchmark.demo import demo_samples
from localgenes.io.rule_files import write_h5ad


def main(job: Job) -> None:
    for name, sample in demo_samples().items():
        write_h5ad(sample, job.output[name])


if __name__ == "__main__":
    run(main)
