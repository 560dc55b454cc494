"""Everything that can be known to be wrong with a run's data before any job starts."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from anndata import AnnData

from localgenes.errors import InputError, concerning, listing, require_known, suggestion
from localgenes.io.genesets import read_gene_sets, require_matching_names
from localgenes.io.read import read
from localgenes.io.stored import Kind, kind_of
from localgenes.matrices import cell_totals, gene_sums
from localgenes.preprocessing.cells import (
    cell_types,
    cells_of_sample,
    in_subset,
    require_cells,
    require_one_scale,
    shared_genes,
    usable_cells,
)
from localgenes.preprocessing.scores import cycle_genes
from localgenes.project.config import Contrast, Sample
from localgenes.project.plan import Project
from localgenes.settings import MAX_PAIRWISE_GENES

_SAMPLE_COLUMNS = (
    "condition matrix cells usable_cells genes median_counts median_genes non_zeros analysed"
)
_CONTRAST_COLUMNS = "contrast condition samples cells genes shared_genes"


@dataclass
class _Sample:
    """What the checks of contrasts need of a sample, once its matrix is gone."""

    kind: Kind
    genes: pd.Index
    usable_by_contrast: dict[str, np.ndarray]


@dataclass
class Findings:
    """A table of samples, a table of contrasts, and each problem with its remedy."""

    samples: pd.DataFrame
    contrasts: pd.DataFrame
    problems: list[str] = field(default_factory=list)

    def summary(self) -> str:
        """The tables as text, and the samples that are left out."""
        tables = [self.samples.drop(columns="non_zeros").reset_index(), self.contrasts]
        shown = [
            t.to_string(index=False, na_rep="", float_format="{:.0f}".format)
            for t in tables
            if len(t)
        ]
        return "\n\n".join([*shown, *filter(None, ["\n".join(self.left_out())])])

    def left_out(self) -> list[str]:
        """A sentence for each sample that is too small to analyse alone."""
        small = self.samples[~self.samples["analysed"].astype(bool)]
        return [
            f"Sample '{name}' has {cells:,} usable cells, fewer than `min_sample_cells`, and is left out."
            for name, cells in small["usable_cells"].items()
        ]


@contextmanager
def _noting(problems: list[str], subject: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        problems.append(f"{subject}: {error}")


def _require_embedding(raw: AnnData, key: str, setting: str) -> None:
    stored = {"X_pca_input" if name == "X_pca" else name for name in raw.obsm} | {"X_pca"}
    if key not in stored:
        raise InputError(
            f"`{setting}` is '{key}', which the file lacks. {suggestion(key, sorted(stored))}"
        )


def _inspect(project: Project, sample: Sample, raw: AnnData, kind: Kind) -> tuple[dict, _Sample]:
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
    by_contrast = {}
    for name, contrast in config.contrasts.items():
        if sample.condition in contrast.conditions and raw.n_obs:
            _require_embedding(raw, config.dicolo.embedding, "dicolo.embedding")
            subset = config.subsets.get(contrast.subset or "")
            by_contrast[name] = (
                usable[in_subset(raw, subset, may_be_empty=True)] if subset else usable
            )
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
    return dict(zip(_SAMPLE_COLUMNS.split(), row, strict=True)), _Sample(
        kind, raw.var_names, by_contrast
    )


def _inspect_contrast(
    project: Project, name: str, contrast: Contrast, seen: dict[str, _Sample]
) -> list[tuple]:
    dicolo = project.config.dicolo
    members = {c: {s: seen[s] for s in project.samples_of(c)} for c in contrast.conditions}
    genes = {
        c: shared_genes({s: part.genes for s, part in parts.items()})
        for c, parts in members.items()
    }
    shared = shared_genes(genes)
    require_known("`include`", contrast.include, pd.Index.union(*genes.values()))
    if len(set(contrast.include)) > MAX_PAIRWISE_GENES:
        raise InputError(
            f"`include` has more than {MAX_PAIRWISE_GENES:,} genes, the limit. Shorten it."
        )
    rows = []
    for condition, parts in members.items():
        require_one_scale({sample: part.kind for sample, part in parts.items()})
        usable = np.concatenate(
            [part.usable_by_contrast.get(name, np.zeros(0, bool)) for part in parts.values()]
        )
        with concerning(
            f"condition '{condition}'"
            + (f", subset '{contrast.subset}'" if contrast.subset else "")
        ):
            require_cells(usable)
            dicolo.require_room_for(int(usable.sum()))
        rows.append((name, condition, len(parts), usable.sum(), len(genes[condition]), len(shared)))
    return rows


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
    contrasts = []
    for name, contrast in project.config.contrasts.items():
        members = [project.samples_of(condition) for condition in contrast.conditions]
        if all(names and seen.keys() >= set(names) for names in members):
            with _noting(problems, f"contrast '{name}'"):
                contrasts += _inspect_contrast(project, name, contrast, seen)
    if rows and not (problems or contrasts or any(row["analysed"] for row in rows.values())):
        sizes = ", ".join(f"'{name}' has {row['usable_cells']}" for name, row in rows.items())
        problems.append(
            f"too few cells: no sample has {project.config.min_sample_cells} usable ones ({sizes}). "
            "Lower `min_sample_cells` (as in --config min_sample_cells=50), or loosen the QC limits."
        )
    names = pd.Index([name for name in project.samples if name in rows], name="sample")
    samples_table = pd.DataFrame([rows[name] for name in names], names, _SAMPLE_COLUMNS.split())
    return Findings(
        samples_table, pd.DataFrame(contrasts, columns=_CONTRAST_COLUMNS.split()), problems
    )
