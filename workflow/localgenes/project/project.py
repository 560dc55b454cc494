"""A run's config and samples, and what each job needs of them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from localgenes.io.text import column_name
from localgenes.project.comparisons import Comparison
from localgenes.project.config import Config, Sample
from localgenes.project.contents import digest_of
from localgenes.settings import ProgramSettings

DESIGN_COLUMNS = ("condition", "donor")


@dataclass(frozen=True)
class Project:
    """What a run analyses, and how."""

    config: Config
    samples: dict[str, Sample]
    own_columns: dict[str, dict[str, str]]  # the rest of the sheet, by column and sample

    def column(self, name: str) -> dict[str, str] | None:
        """The values of a column that contrasts can use, by sample; None if the sheet lacks it."""
        if (name := column_name(name)) not in DESIGN_COLUMNS:
            return self.own_columns.get(name)
        values = {sample: getattr(row, name) for sample, row in self.samples.items()}
        return {sample: value for sample, value in values.items() if value} or None

    def sheet(self) -> dict[str, dict[str, str | None]]:
        """Each sample's condition, donor and own columns."""
        columns = {name: self.column(name) for name in (*DESIGN_COLUMNS, *self.own_columns)}
        return {
            sample: {name: values.get(sample) for name, values in columns.items() if values}
            for sample in self.samples
        }

    def conditions(self) -> list[str]:
        """Every condition of the sheet and of the contrasts."""
        compared = (name for own in self.config.contrasts.values() for name in own.conditions)
        return sorted({*(self.column("condition") or {}).values(), *compared})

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
        return digest_of(self.samples[name].source())[:12]

    def sharing(self, source: str) -> list[str]:
        """The samples that have this `source_of`."""
        return [name for name in self.samples if self.source_of(name) == source]

    def input_files(self) -> list[str]:
        """Every file of data or gene sets that the config names."""
        config = self.config
        sources = (*self.samples.values(), *config.benchmark.datasets.values())
        named = (config.signatures, config.enrichment.gene_sets, config.benchmark.database_files())
        files = {path for source in sources for path in source.files()}
        return sorted(files.union(*(own.values() for own in named)))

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
                **dict.fromkeys(("labels", "signatures", "cell_cycle", "genes"), True),
                "enrichment": {"gene_sets"},
                "preprocess": {"min_genes", "max_genes", "max_mito_share", "regress_cell_cycle"},
                "graph": {"kind", "key", "embedding"},
                "lmd": {"min_cells", "max_share", "include_bounds"},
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
