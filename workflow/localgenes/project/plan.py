"""A run's config and sample sheet, checked against each other."""

import hashlib
import json
import unicodedata
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from localgenes.errors import InputError, listing, suggestion
from localgenes.io.text import read_records
from localgenes.project.benchmark import Dataset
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
        subset = self.config.subsets.get(name or "")
        return subset.model_dump() if subset else None

    def source_of(self, name: str) -> str:
        """A folder name that is the same for samples that are read from one file in one way."""
        source = json.dumps(self.samples[name].source(), sort_keys=True)
        return hashlib.sha256(source.encode()).hexdigest()[:12]

    def sharing(self, source: str) -> list[str]:
        """The samples that have this `source_of`."""
        return [name for name in self.samples if self.source_of(name) == source]

    def with_existing_files(self) -> "Project":
        """The project less the samples whose files are missing."""
        present = {
            name: s for name, s in self.samples.items() if all(Path(f).exists() for f in s.files())
        }
        return Project(self.config, present)

    def checked_part(self) -> dict[str, Any]:
        """The samples and the settings that the checks of the data depend on."""
        config = self.config.model_dump(
            include={
                **dict.fromkeys(("samples", "min_sample_cells", "contrasts", "subsets"), True),
                **dict.fromkeys(("labels", "signatures", "cell_cycle"), True),
                "enrichment": {"gene_sets"},
                "preprocess": {"min_genes", "max_genes", "max_mito_share", "regress_cell_cycle"},
                "graph": {"kind", "key", "embedding"},
                "dicolo": {"embedding", "metacells"},
            }
        )
        return {
            "config": config,
            "samples": [sample.model_dump() for sample in self.samples.values()],
        }

    @classmethod
    def of(cls, config: dict[str, Any], samples: list[dict[str, Any]]) -> "Project":
        """The reverse of `checked_part`."""
        return cls(Config.of(config), {row["sample"]: Sample.of(row) for row in samples})


def _read_samples(sheet: str, problems: list[str]) -> dict[str, Sample]:
    samples: dict[str, Sample] = {}
    lines: dict[str, int] = {}
    same_cells: dict[str, int] = {}
    records = read_records(sheet, required=("sample", "path"))
    if not records:
        raise InputError(f"{sheet} lists no samples. Add a row for each.")
    for column in sorted(
        {key for record in records.values() for key in record if key[0] != "#"}
        - set(Sample.model_fields)
    ):
        problems.append(
            f"{sheet}: '{column}' is not a column. {suggestion(column, Sample.model_fields)} "
            f"To keep it as a note, call it '#{column}'."
        )
    for line, record in records.items():
        try:
            sample = Sample.of(
                {key: value for key, value in record.items() if key in Sample.model_fields}
            )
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
        # The same cells under two names would pass for replicates.
        cells = json.dumps([sample.source(), sample.split(), sample.subset])
        if (first := same_cells.setdefault(cells, line)) != line:
            problems.append(
                f"{sheet}, line {line}: sample '{sample.sample}' has the same cells as line {first}. "
                "If the file holds several samples, name the column that tells them apart in `split_by`."
            )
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
    for column in ("condition", "donor"):
        spellings: dict[str, set[str]] = {}
        for value in filter(None, (getattr(sample, column) for sample in project.samples.values())):
            spellings.setdefault(unicodedata.normalize("NFKC", value).casefold(), set()).add(value)
        for alike in (sorted(values) for values in spellings.values() if len(values) > 1):
            yield f"the sheet spells a {column} as {listing(alike)}. Spell it one way."
    subsets = {f"sample '{name}'": sample.subset for name, sample in project.samples.items()}
    subsets |= {
        f"contrast '{name}'": contrast.subset for name, contrast in config.contrasts.items()
    }
    datasets = config.benchmark.datasets
    subsets |= {f"data set '{name}'": dataset.subset for name, dataset in datasets.items()}
    for name in config.signatures.keys() & project.samples.keys():
        yield f"'{name}' names both signatures and a sample, whose modules they are listed with. Rename one."
    for user, subset in subsets.items():
        if subset and subset not in config.subsets:
            yield f"{user}: the config's `subsets` has no '{subset}'. {suggestion(subset, config.subsets)}"


def _missing_files(project: Project, made_by_rules: Collection[str]) -> Iterator[str]:
    config = project.config
    sources: dict[str, Mapping[str, Sample | Dataset]] = {
        "sample": project.samples,
        "data set": config.benchmark.datasets,
    }
    files = {
        "signatures": config.signatures,
        "gene sets": config.enrichment.gene_sets,
        "markers": config.benchmark.database_files(),
    }
    paths = [(kind, name, path) for kind, own in files.items() for name, path in own.items()]
    for kind, named in sources.items():
        paths += [
            (kind, name, path)
            for name, own in named.items()
            for path in (own.path, own.metadata)
            if path
        ]
    for kind, name, path in paths:
        if not (
            Path(path).exists() or path in made_by_rules or path in config.benchmark.downloads()
        ):
            beside_sheet = Path(config.samples or "").parent / path
            remedy = f"Write '{beside_sheet}'." if beside_sheet.exists() else "Check the path."
            yield (
                f"{kind} '{name}': there is no file {Path(path).absolute()}. "
                f"Relative paths start at the working directory. {remedy}"
            )


def survey_project(
    values: Mapping[str, Any], made_by_rules: Collection[str] = ()
) -> tuple[Project, list[str]]:
    """The usable part of a config and its sample sheet, and their problems.

    Paths in `made_by_rules` need not exist yet.
    """
    config = Config.of(values)
    problems: list[str] = []
    project = Project(config, _read_samples(config.samples, problems) if config.samples else {})
    if not problems:
        problems += _broken_references(project)
    return project, [*problems, *_missing_files(project, made_by_rules)]


def load_project(values: Mapping[str, Any], made_by_rules: Collection[str] = ()) -> Project:
    """Validate a config and its sample sheet, reporting all their problems at once."""
    project, problems = survey_project(values, made_by_rules)
    if problems:
        raise InputError("\n".join(problems))
    return project
