"""A run's config and sample sheet, checked against each other."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from localgenes.errors import InputError, suggestion
from localgenes.io.text import read_records
from localgenes.project.config import Config, Sample


@dataclass(frozen=True)
class Project:
    """What a run analyses, and how."""

    config: Config
    samples: dict[str, Sample]

    def samples_of(self, condition: str) -> list[str]:
        """The names of a condition's samples, in the sheet's order."""
        return [name for name, sample in self.samples.items() if sample.condition == condition]

    def subset(self, name: str | None) -> dict[str, Any] | None:
        """The settings of a named subset."""
        return self.config.subsets[name].model_dump() if name else None


def _read_samples(sheet: str, problems: list[str]) -> dict[str, Sample]:
    samples: dict[str, Sample] = {}
    lines: dict[str, int] = {}
    records = read_records(sheet, required=("sample", "path"))
    if not records:
        raise InputError(f"{sheet} lists no samples. Add a row for each.")
    for line, record in records.items():
        try:
            sample = Sample.of({key: value for key, value in record.items() if key[0] != "#"})
        except InputError as error:
            problems += [f"{sheet}, line {line}: {problem}" for problem in str(error).splitlines()]
            continue
        # Some file systems do not tell upper from lower case.
        if (first := lines.setdefault(sample.sample.lower(), line)) != line:
            problems.append(
                f"{sheet}, line {line}: sample '{sample.sample}' is already on line {first}. "
                "Give each sample its own name."
            )
        samples.setdefault(sample.sample, sample)
    return samples


def _broken_references(project: Project) -> Iterator[str]:
    config = project.config
    conditions = {sample.condition: None for sample in project.samples.values() if sample.condition}
    for name, contrast in config.contrasts.items():
        for condition in contrast.conditions:
            if condition not in conditions:
                remedy = (
                    suggestion(condition, conditions) if conditions else "Add a `condition` column."
                )
                yield f"contrast '{name}': no sample has the condition '{condition}'. {remedy}"
    subsets = {f"sample '{name}'": sample.subset for name, sample in project.samples.items()}
    subsets |= {
        f"contrast '{name}'": contrast.subset for name, contrast in config.contrasts.items()
    }
    for user, subset in subsets.items():
        if subset and subset not in config.subsets:
            yield f"{user}: the config's `subsets` has no '{subset}'. {suggestion(subset, config.subsets)}"


def _missing_file(sample: Sample, sheet: str) -> str:
    beside_sheet = Path(sheet).parent / sample.path
    remedy = f"Write '{beside_sheet}'." if beside_sheet.exists() else "Check the path."
    return (
        f"sample '{sample.sample}': there is no file {Path(sample.path).absolute()}. "
        f"Relative paths start at the working directory. {remedy}"
    )


def load_project(
    values: Mapping[str, Any], is_made: Callable[[str], bool] = lambda _: False
) -> Project:
    """Validate a config and its sample sheet, reporting all their problems at once.

    `is_made` says which samples' paths need not exist yet, because a rule writes them.
    """
    config = Config.of(values)
    problems: list[str] = []
    project = Project(config, _read_samples(config.samples, problems))
    if not problems:
        problems += _broken_references(project)
    problems += [
        _missing_file(sample, config.samples)
        for sample in project.samples.values()
        if not (Path(sample.path).exists() or is_made(sample.path))
    ]
    if problems:
        raise InputError("\n".join(problems))
    return project
