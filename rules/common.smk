import csv
import sys
from pathlib import Path

ROOT = Path(str(workflow.current_basedir)).resolve().parent
sys.path.insert(0, str(ROOT / "workflow"))

from localgenes import settings as stages
from localgenes.errors import InputError
from localgenes.project.digest import code_digest
from localgenes.project.plan import load_project

DEMO_FILES = {
    name: f"resources/demo/{name}.h5ad" for name in ("blood", "half_simulated", "half_untouched")
}

try:
    PROJECT = load_project(config, made_by_rules=DEMO_FILES.values())
except InputError as error:
    sys.exit(f"localgenes cannot start:\n{error}")

CONFIG = PROJECT.config
RESULTS = str(Path(CONFIG.results))
ENVIRONMENT = str(ROOT / "envs/localgenes.yaml")
SOURCE = f"{RESULTS}/inputs/{{source}}"
SHARED_FILE = f"{SOURCE}/counts.h5ad"
SAMPLE = f"{RESULTS}/samples/{{sample}}"
LMD = f"{RESULTS}/lmd/{{sample}}"
CONTRAST = f"{RESULTS}/dicolo/{{contrast}}"
CONDITION = f"{CONTRAST}/{{condition}}"
DIRECTIONS = [
    {"contrast": name, "condition": condition}
    for name, contrast in CONFIG.contrasts.items()
    for condition in contrast.conditions
]


wildcard_constraints:
    source="[0-9a-f]+",
    sample="[^/]+",
    contrast="[^/]+",
    condition="[^/]+",
    shard=r"\d+",
    shards=r"\d+",


def code(script):
    """A param that changes with the package code that `script` runs."""
    return code_digest(ROOT / "scripts" / f"{script}.py")


def log_of(folder, rule):
    """Logs mirror the folders of results."""
    return f"{RESULTS}/logs{folder.removeprefix(RESULTS)}/{rule}.log"


def timing_of(folder, rule):
    return f"{log_of(folder, rule).removesuffix('.log')}.time.tsv"


def figures_in(folder, *names):
    """Named outputs: each figure and its source table."""
    return {
        name + suffix: f"{folder}/figures/{name}.{extension}"
        for name in names
        for suffix, extension in (("", "png"), ("_table", "tsv"))
    }


def cores_among(jobs):
    """Threads for each of `jobs` that can run at once."""
    return lambda wildcards: max(1, workflow.cores // max(jobs, 1))


PER_SAMPLE = cores_among(len(PROJECT.samples))
PER_CONDITION = cores_among(len(DIRECTIONS))


def analysed_samples():
    """The samples that are large enough. Asking for them makes the checks run before all else."""
    with checkpoints.check_inputs.get().output.samples.open() as file:
        rows = csv.DictReader(file, delimiter="\t")
        return [row["sample"] for row in rows if row["analysed"] == "True"]


def sample_input(wildcards):
    """A file of many samples is read once, and each sample is then taken from the result."""
    if PROJECT.samples[wildcards.sample].split_by:
        return SHARED_FILE.format(source=PROJECT.source_of(wildcards.sample))
    return PROJECT.files_of(wildcards.sample)


def sample_source(wildcards):
    sample = PROJECT.samples[wildcards.sample]
    return {"path": sample_input(wildcards)} if sample.split_by else sample.source()


def of_other_condition(pattern):
    """The same file for the other condition of the contrast."""

    def path(wildcards):
        first, second = CONFIG.contrasts[wildcards.contrast].conditions
        other = second if wildcards.condition == first else first
        return pattern.format(contrast=wildcards.contrast, condition=other)

    return path


def of_both_conditions(pattern):
    return lambda wildcards: [
        pattern.format(contrast=wildcards.contrast, condition=condition)
        for condition in CONFIG.contrasts[wildcards.contrast].conditions
    ]


def final_outputs(wildcards):
    per_sample = [*rules.score_genes.output, *rules.plot_markers.output]
    per_direction = [*rules.compare_conditions.output, *rules.plot_components.output]
    return [
        *expand(per_sample, sample=analysed_samples()),
        *rules.check_inputs.output,
        *(path for names in DIRECTIONS for path in expand(per_direction, **names)),
    ]
