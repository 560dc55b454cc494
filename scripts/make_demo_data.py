from job import Job, run

from localgenes.benchmark.demo import demo_samples, demo_study, with_simulated_cycle
from localgenes.io.rule_files import write_h5ad


def main(job: Job) -> None:
    samples = demo_samples()
    samples["study"] = study = demo_study(samples["blood"])
    for name in ("simulated", "untouched"):
        own = study[study.obs["sample"].str.startswith(name).to_numpy()].copy()
        samples[f"cycling_{name}"] = with_simulated_cycle(own)
    for name, sample in samples.items():
        write_h5ad(sample, job.output[name])


if __name__ == "__main__":
    run(main)
