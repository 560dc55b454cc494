import sys
from pathlib import Path

ROOT = Path(str(workflow.current_basedir)).resolve().parent
sys.path.insert(0, str(ROOT / "workflow"))

from localgenes import settings as stages
from localgenes.errors import InputError
from localgenes.project.digest import code_digest
from localgenes.project.plan import load_project

DEMO_FILES = {
    name: f"resources/demo/{name}.h5ad"
    for name in ("blood", "half_simulated", "half_untouched")
}

try:
    PROJECT = load_project(config, is_made=DEMO_FILES.values().__contains__)
except InputError as error:
    sys.exit(f"localgenes cannot start:\n{error}")

CONFIG = PROJECT.config
RESULTS = str(Path(CONFIG.results))
ENVIRONMENT = str(ROOT / "envs/localgenes.yaml")
SAMPLE = RESULTS + "/samples/{sample}"
LMD = RESULTS + "/lmd/{sample}"
CONTRAST = RESULTS + "/dicolo/{contrast}"
CONDITION = CONTRAST + "/{condition}"
DIRECTIONS = [
    {"contrast": name, "condition": condition}
    for name, contrast in CONFIG.contrasts.items()
    for condition in contrast.conditions
]


wildcard_constraints:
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
    return log_of(folder, rule).removesuffix(".log") + ".time.tsv"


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


def sample_files(wildcards):
    """A sample's file, or those in its folder, so that a change to any of them is noticed."""
    path = Path(PROJECT.samples[wildcards.sample].path)
    return sorted(map(str, path.iterdir())) if path.is_dir() else [str(path)]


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


def final_outputs():
    per_sample = [*rules.score_genes.output, *rules.plot_markers.output]
    per_direction = [*rules.compare_conditions.output, *rules.plot_components.output]
    return [
        *expand(per_sample, sample=PROJECT.samples),
        *(path for names in DIRECTIONS for path in expand(per_direction, **names)),
    ]
