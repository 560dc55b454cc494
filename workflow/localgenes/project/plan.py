"""A run's config and sample sheet, checked against each other."""

import hashlib
import json
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from localgenes.errors import InputError, listing, nearest, spelled_alike, suggestion
from localgenes.io.text import column_name, read_records
from localgenes.project.benchmark import Dataset
from localgenes.project.comparisons import Comparison
from localgenes.project.config import Config, Sample
from localgenes.settings import ProgramSettings

_DESIGN_COLUMNS = ("condition", "donor")


@dataclass(frozen=True)
class Project:
    """What a run analyses, and how."""

    config: Config
    samples: dict[str, Sample]
    own_columns: dict[str, dict[str, str]]  # the rest of the sheet, by column and sample

    def column(self, name: str) -> dict[str, str] | None:
        """The values of a column that contrasts can use, by sample; None if the sheet lacks it."""
        if (name := column_name(name)) not in _DESIGN_COLUMNS:
            return self.own_columns.get(name)
        values = {sample: getattr(row, name) for sample, row in self.samples.items()}
        return {sample: value for sample, value in values.items() if value} or None

    def sheet(self) -> dict[str, dict[str, str | None]]:
        """Each sample's condition, donor and own columns."""
        columns = {name: self.column(name) for name in (*_DESIGN_COLUMNS, *self.own_columns)}
        return {
            sample: {name: values.get(sample) for name, values in columns.items() if values}
            for sample in self.samples
        }

    def is_by_cell(self, contrast: str) -> bool:
        """Whether a contrast's conditions are a column of the cells."""
        own = self.config.contrasts[contrast]
        return not own.trait and self.column(own.column) is None

    def variable_of(self, contrast: str) -> str:
        """The column that a contrast compares."""
        own = self.config.contrasts[contrast]
        return own.column if self.is_by_cell(contrast) else column_name(own.trait or own.column)

    def sheet_for(self, contrast: str) -> dict[str, dict[str, str | None]]:
        """The part of `sheet` that a contrast uses."""
        used = {"donor", self.variable_of(contrast), *self.config.contrasts[contrast].adjust}
        return {
            sample: {"donor": None} | {name: row[name] for name in row if name in used}
            for sample, row in self.sheet().items()
        }

    def samples_of(self, contrast: str, condition: str | None = None) -> list[str]:
        """The samples that may have cells of a contrast, or of one of its conditions."""
        own = self.config.contrasts[contrast]
        if own.trait or (values := self.column(own.column)) is None:
            return list(self.samples)
        wanted = [condition] if condition else own.conditions
        return [name for name in self.samples if values.get(name) in wanted]

    def comparison(self, name: str) -> Comparison:
        """What DiCoLo compares in the folder `name`."""
        return Comparison.named(name, self.config.contrasts)

    def cells_for(self, name: str, condition: str) -> dict[str, Any]:
        """One side of a comparison: its samples with their `donors`, and the cells to take."""
        comparison = self.comparison(name)
        contrast = self.config.contrasts[comparison.contrast]
        by_cell = self.is_by_cell(comparison.contrast)
        labels = [(contrast.column, condition)] if by_cell else []
        if contrast.by and comparison.label is not None:
            labels.append((contrast.by, comparison.label))
        return {
            # A sample that has both conditions is paired with itself.
            "donors": {
                sample: self.samples[sample].donor or (sample if by_cell else None)
                for sample in self.samples_of(comparison.contrast, condition)
            },
            "labels": labels,
            "subset": self.subset(contrast.subset),
        }

    def is_one_file(self) -> bool:
        """Whether all samples come from one file, so that its embeddings span them."""
        return len(set(map(self.source_of, self.samples))) == 1

    def program_settings(self) -> dict[str, Any]:
        """The keywords of `find_programs`."""
        embedding = self.config.graph.embedding
        by_sample = embedding == "spatial" or (
            embedding == "X_pca_input" and not self.is_one_file()
        )
        embedding = self.config.programs.embedding or ("X_pca" if by_sample else embedding)
        return self.config.programs.part_for(ProgramSettings) | {"embedding": embedding}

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
        return Project(self.config, present, self.own_columns)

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
                "programs": {"activate", "embedding"},
            }
        )
        return {
            "config": config,
            "samples": [sample.model_dump() for sample in self.samples.values()],
            "own_columns": self.own_columns,
        }

    @classmethod
    def of(
        cls, config: dict[str, Any], samples: list[dict[str, Any]], own_columns: dict[str, Any]
    ) -> "Project":
        """The reverse of `checked_part`."""
        return cls(
            Config.of(config), {row["sample"]: Sample.of(row) for row in samples}, own_columns
        )


def _read_sheet(config: Config, sheet: str, problems: list[str]) -> Project:
    samples: dict[str, Sample] = {}
    lines: dict[str, int] = {}
    same_cells: dict[str, int] = {}
    records = read_records(sheet, required=("sample", "path"))
    if not records:
        raise InputError(f"{sheet} lists no samples. Add a row for each.")
    names = {key for record in records.values() for key in record if key[0] != "#"}
    own_columns: dict[str, dict[str, str]] = {
        name: {} for name in sorted(names - set(Sample.model_fields))
    }
    for column in sorted(own_columns.keys() - config.used_columns()):
        if meant := nearest(column, Sample.model_fields.keys() - names, likeness=0.8):
            problems.append(
                f"{sheet}: no contrast uses the column '{column}'. Did you mean '{meant}'? "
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
        for column in own_columns.keys() & record.keys():
            own_columns[column][sample.sample] = record[column]
        # The same cells under two names would pass for replicates.
        cells = json.dumps([sample.source(), sample.split(), sample.subset])
        if (first := same_cells.setdefault(cells, line)) != line:
            problems.append(
                f"{sheet}, line {line}: sample '{sample.sample}' has the same cells as line {first}. "
                "If the file holds several samples, name the column that tells them apart in `split_by`."
            )
    return Project(config, samples, own_columns)


def _broken_contrast(project: Project, name: str) -> Iterator[str]:
    contrast = project.config.contrasts[name]
    for column in filter(None, [contrast.trait, *contrast.adjust]):
        if project.column(column) is None:
            known = [own for own in (*_DESIGN_COLUMNS, *project.own_columns) if project.column(own)]
            remedy = suggestion(column, known) if known else "Add it, and fill it in."
            yield f"the sheet has no column '{column}' with values. {remedy}"
    if values := project.column(contrast.column):
        for condition in contrast.conditions:
            if condition not in values.values():
                remedy = suggestion(condition, dict.fromkeys(values.values()))
                yield f"no sample has the {contrast.column} '{condition}'. {remedy}"


def _broken_references(project: Project) -> Iterator[str]:
    config = project.config
    compared = [
        project.variable_of(name) for name, own in config.contrasts.items() if not own.trait
    ]
    for name in config.contrasts:
        yield from (f"contrast '{name}': {problem}" for problem in _broken_contrast(project, name))
    for column in dict.fromkeys([*_DESIGN_COLUMNS, *compared]):
        for alike in spelled_alike((project.column(column) or {}).values()):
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
    project = (
        _read_sheet(config, config.samples, problems) if config.samples else Project(config, {}, {})
    )
    if not problems:
        problems += _broken_references(project)
    return project, [*problems, *_missing_files(project, made_by_rules)]


def load_project(values: Mapping[str, Any], made_by_rules: Collection[str] = ()) -> Project:
    """Validate a config and its sample sheet, reporting all their problems at once."""
    project, problems = survey_project(values, made_by_rules)
    if problems:
        raise InputError("\n".join(problems))
    return project
