"""A run's config and sample sheet, checked against each other."""

import json
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from localgenes.errors import InputError, listing, nearest, spelled_alike, suggestion
from localgenes.io.text import read_records
from localgenes.project.benchmark import Dataset
from localgenes.project.config import Config, Sample
from localgenes.project.project import DESIGN_COLUMNS, Project


def _file_behind(sample: Sample) -> object:
    """The same for all paths, links and folders that lead to one matrix."""
    matrix = Path(sample.files()[0])
    return (
        (matrix.stat().st_dev, matrix.stat().st_ino) if matrix.exists() else str(matrix.resolve())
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
        cells = json.dumps(
            [_file_behind(sample), sample.layer, sample.part, sample.split(), sample.subset]
        )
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
            known = [own for own in (*DESIGN_COLUMNS, *project.own_columns) if project.column(own)]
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
    for column in dict.fromkeys([*DESIGN_COLUMNS, *compared]):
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
    config.results_folder()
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
