"""Everything that can be known to be wrong with a run's data before any job starts."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from localgenes.errors import InputError, concerning, listing, suggestion
from localgenes.io.genesets import read_gene_sets, require_matching_names
from localgenes.io.read import read
from localgenes.io.stored import Kind, kind_of
from localgenes.numerics.matrices import cell_totals, gene_sums
from localgenes.preprocessing.cells import (
    cell_types,
    cells_of_sample,
    in_subset,
    labels_of,
    usable_cells,
)
from localgenes.preprocessing.scores import cycle_genes
from localgenes.project.check_study import (
    COMPARISON_COLUMNS,
    Seen,
    describe_design,
    inspect_comparisons,
    require_one_study,
    study_notes,
)
from localgenes.project.config import Sample
from localgenes.project.project import Project

_SAMPLE_COLUMNS = (
    "condition matrix cells usable_cells genes median_counts median_genes non_zeros analysed"
)


@dataclass
class Findings:
    """A table of samples, each problem with its remedy, DiCoLo's comparisons, and what was chosen."""

    samples: pd.DataFrame
    problems: list[str]
    contrasts: pd.DataFrame = field(default_factory=pd.DataFrame)
    notes: list[str] = field(default_factory=list)
    has_programs: bool = False

    def summary(self) -> str:
        """The tables as text, and the samples that are left out."""
        tables = [self.samples.drop(columns="non_zeros").reset_index(), self.contrasts]
        shown = [
            t.to_string(index=False, na_rep="", float_format="{:.0f}".format)
            for t in tables
            if len(t)
        ]
        return "\n\n".join([*shown, *filter(None, ["\n".join(self.left_out() + self.notes)])])

    def left_out(self) -> list[str]:
        """A sentence for each sample that is too small to analyse alone."""
        small = self.samples[~self.samples["analysed"].astype(bool)]
        return [
            f"Sample '{name}' has {cells:,} usable cells, fewer than `min_sample_cells`, "
            "and is left out of the analysis of single samples."
            for name, cells in small["usable_cells"].items()
        ]


@contextmanager
def _noting(problems: list[str], subject: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        problems.append(f"{subject}: {error}")


def _embeddings(raw: AnnData) -> dict[str, int]:
    stored = {
        "X_pca_input" if key == "X_pca" else key: own.shape[-1] for key, own in raw.obsm.items()
    }
    return stored | {"X_pca": 0}


def _require_embedding(raw: AnnData, key: str, setting: str) -> None:
    if key not in (stored := _embeddings(raw)):
        raise InputError(
            f"`{setting}` is '{key}', which the file lacks. {suggestion(key, sorted(stored))}"
        )


def _cells_in_contrast(
    project: Project, name: str, sample: Sample, raw: AnnData, usable: np.ndarray
) -> pd.DataFrame:
    contrast = project.config.contrasts[name]
    if contrast.conditions:
        _require_embedding(raw, project.config.dicolo.embedding, "dicolo.embedding")
    condition: Any = (project.column(contrast.column) or {}).get(sample.sample)
    if project.is_by_cell(name):
        if contrast.column not in raw.obs:
            known = [*project.own_columns, *raw.obs.columns]
            raise InputError(
                f"contrast '{name}' needs a column '{contrast.column}', which neither the sheet nor "
                f"the cells have. Add it to the sheet. {suggestion(contrast.column, known)}"
            )
        condition = labels_of(raw.obs, contrast.column).to_numpy()
    with concerning(f"`by` of contrast '{name}'"):
        label = labels_of(raw.obs, contrast.by).to_numpy() if contrast.by else None
    cells = pd.DataFrame({"usable": usable, "condition": condition, "label": label})
    subset = project.config.subsets.get(contrast.subset or "")
    return cells[in_subset(raw, subset, may_be_empty=True)] if subset else cells


def _inspect(project: Project, sample: Sample, raw: AnnData, kind: Kind) -> tuple[dict, Seen]:
    config = project.config
    usable = usable_cells(raw.X, raw.var_names, kind, config.preprocess)
    analysed = usable.sum() >= config.min_sample_cells
    if analysed:
        _require_embedding(raw, config.graph.embedding, "graph.embedding")
        if config.graph.kind == "precomputed" and config.graph.key not in raw.obsp:
            raise InputError(
                f"there is no graph '{config.graph.key}'. {suggestion(config.graph.key, raw.obsp)}"
            )
        if np.count_nonzero(gene_sums(raw.X).detected) < 10:
            raise InputError(
                "too few genes: fewer than 10 are detected. Supply the counts of all genes."
            )
        cell_types(raw.obs, config.labels)
        if config.cell_cycle or config.preprocess.regress_cell_cycle:
            cycle_genes(raw.var_names)
    by_contrast = {
        name: _cells_in_contrast(project, name, sample, raw, usable)
        for name in config.contrasts
        if sample.sample in project.samples_of(name) and raw.n_obs
    }
    counted = usable.any() and kind is not Kind.LOG
    row = (
        sample.condition or "",
        str(kind),
        raw.n_obs,
        usable.sum(),
        raw.n_vars,
        np.median(cell_totals(raw.X)[usable]).round() if counted else np.nan,
        np.median(np.diff(raw.X.indptr)[usable]) if usable.any() else np.nan,
        raw.X.nnz,
        analysed,
    )
    seen = Seen(
        kind, raw.var_names, _embeddings(raw), list(raw.obs), int(usable.sum()), by_contrast
    )
    return dict(zip(_SAMPLE_COLUMNS.split(), row, strict=True)), seen


def _inspect_study(project: Project, seen: dict[str, Seen], findings: Findings) -> None:
    """Decide whether programs are found. Samples that cannot be pooled still have their markers."""
    config = project.config
    needed = [name for name, own in config.contrasts.items() if own.trait or own.adjust]
    if config.programs.activate is False and needed:
        findings.problems.append(
            f"contrast {listing(needed)}: `trait` and `adjust` test programs, which are turned off. "
            "Remove them, or `activate: false` under `programs`."
        )
    if config.programs.activate or (config.programs.activate is None and len(seen) > 1):
        try:
            require_one_study(project, seen)
        except InputError as error:
            if config.programs.activate or needed:
                findings.problems.append(f"programs: {error}")
            else:
                findings.notes.append(f"No programs are found, because {error}")
        else:
            findings.has_programs = True
            findings.notes += study_notes(findings.samples, seen)
            columns = [column for sample in seen.values() for column in sample.columns]
            if config.labels and config.labels not in columns:
                remedy = suggestion(config.labels, dict.fromkeys(columns))
                findings.problems.append(
                    f"`labels`: no cells have a column '{config.labels}'. {remedy}"
                )


def _inspect_contrasts(project: Project, seen: dict[str, Seen], findings: Findings) -> None:
    rows = []
    for name, contrast in project.config.contrasts.items():
        members = [project.samples_of(name, c) for c in contrast.conditions or [""]]
        if all(names and seen.keys() >= set(names) for names in members):
            with _noting(findings.problems, f"contrast '{name}'"):
                # A misspelt label would otherwise be reported as a condition of too few cells.
                if project.is_by_cell(name):
                    describe_design(project, name, seen)
                own, too_small = inspect_comparisons(project, name, seen)
                rows += own
                findings.notes.append(f"Contrast '{name}': {describe_design(project, name, seen)}.")
                if too_small:
                    findings.notes.append(
                        f"Contrast '{name}': DiCoLo leaves out {listing(too_small, 50)}, with fewer "
                        f"than {project.config.min_sample_cells} cells in a condition."
                    )
    findings.contrasts = pd.DataFrame(rows, columns=COMPARISON_COLUMNS)
    for column in ("condition", "donor"):
        filled = project.column(column) or project.samples
        if project.config.contrasts and (blank := [s for s in project.samples if s not in filled]):
            meaning = "is compared with none" if column == "condition" else "is its own donor"
            findings.notes.append(f"Sample {listing(blank)} has no {column}, and {meaning}.")
    if unused := sorted(project.own_columns.keys() - project.config.used_columns()):
        findings.notes.append(
            f"No contrast uses the sheet's column {listing(unused)}. Samples are paired only by a "
            "column called 'donor'."
        )


def check_project(project: Project) -> Findings:
    """Read each file once, and check it against the samples and contrasts that use it."""
    problems: list[str] = []
    rows, seen = {}, {}

    for source in dict.fromkeys(map(project.source_of, project.samples)):
        samples = [project.samples[name] for name in project.sharing(source)]
        with _noting(problems, f"sample {listing((sample.sample for sample in samples), 4)}"):
            whole = read(**samples[0].source())
            kind = kind_of(whole.X)
            for sample in samples:
                with _noting(problems, f"sample '{sample.sample}'"):
                    raw = cells_of_sample(whole, sample.split(), project.subset(sample.subset))
                    rows[sample.sample], seen[sample.sample] = _inspect(project, sample, raw, kind)
    gene_sets = (*project.config.signatures.values(), *project.config.enrichment.gene_sets.values())
    for path in filter(os.path.exists, gene_sets):
        with _noting(problems, f"gene sets {path}"):
            sets = read_gene_sets(path)
            for name, sample_seen in seen.items():
                with concerning(f"sample '{name}'"):
                    require_matching_names(sets, sample_seen.genes)
    names = pd.Index([name for name in project.samples if name in rows], name="sample")
    table = pd.DataFrame([rows[name] for name in names], names, _SAMPLE_COLUMNS.split())
    findings = Findings(table, problems)
    if seen and len(seen) == len(project.samples):
        _inspect_study(project, seen, findings)
    _inspect_contrasts(project, seen, findings)
    has_work = findings.has_programs or len(findings.contrasts) or table["analysed"].any()
    if rows and not (problems or has_work):
        sizes = ", ".join(f"'{name}' has {row['usable_cells']}" for name, row in rows.items())
        problems.append(
            f"too few cells: no sample has {project.config.min_sample_cells} usable ones ({sizes}). "
            "Lower `min_sample_cells` (as in --config min_sample_cells=50), or loosen the QC limits."
        )
    return findings
