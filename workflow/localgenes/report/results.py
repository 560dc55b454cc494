"""A finished run's tables, as the report shows them."""

import json
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from localgenes.io.rule_files import read_table
from localgenes.markers.eligible import leading_genes
from localgenes.numerics.multiple_testing import SIGNIFICANT
from localgenes.report.configured import Configured, Pair

_LEADING_GENES = 8
_MODULE_COLUMNS = (
    "n_genes significant q_value effect active_share active_share_other confined replication donors "
    "sample_q_value private_to flags importance top_genes best_gene_set"
)


class _Modules:
    """A folder of results that has genes, modules and perhaps their enrichment."""

    def __init__(self, name: str, folder: Path, modules_file: str, files: Collection[Path]) -> None:
        self.name, self.folder = name, folder
        self.genes, self.modules = (
            read_table(folder / "genes.tsv"),
            read_table(folder / modules_file),
        )
        self.enriched = None
        if folder / "enrichment.tsv" in files:
            terms = read_table(folder / "enrichment.tsv", index=False)
            hits = terms[terms["q_value"] < SIGNIFICANT].drop(columns="genes")
            # Each module's best sets come first, so that a shortened table leaves no module out.
            self.enriched = hits.iloc[hits.groupby("module").cumcount().argsort(kind="stable")]
            self.modules["best_gene_set"] = hits.groupby("module")["term"].first()

    def gene_table(self) -> pd.DataFrame:
        """The genes, best first."""
        return self.genes.astype({"module": "Int64"}).reset_index()


class SampleResults(_Modules):
    """LMD on one sample."""

    def __init__(self, name: str, results: Path, files: Collection[Path]) -> None:
        super().__init__(name, results / "lmd" / name, "module_summary.tsv", files)
        self.cells_folder = results / "samples" / name
        self.unscored = read_table(self.folder / "unscored.tsv")
        self.genes = self.genes.join(read_table(self.folder / "modules.tsv"))
        self.leading = leading_genes(
            self.genes, self.genes, min(len(self.modules) or _LEADING_GENES, _LEADING_GENES)
        )
        types = read_table(self.folder / "cell_types.tsv", index=False)
        if len(types):
            specific = types[types["specific"]].sort_values("jaccard", ascending=False)
            self.modules["cell_type"] = specific.groupby("module")["label"].first()

    def module_table(self) -> pd.DataFrame:
        """The modules' summary, with each one's cell type and best gene set where known."""
        return self.modules.reset_index()


class DirectionResults(_Modules):
    """DiCoLo for one condition against the other."""

    def __init__(self, name: str, other: str, folder: Path, files: Collection[Path]) -> None:
        super().__init__(name, folder / name, "modules.tsv", files)
        self.other, self.support = other, read_table(self.folder / "support.tsv", index=False)

    def module_table(self) -> pd.DataFrame:
        """The modules, the significant ones first."""
        table = self.modules
        if "significant" in table:
            donors = table["supporting_units"].astype(str) + " of " + table["units"].astype(str)
            table = table.assign(donors=donors).sort_values(
                ["significant", "q_value"], ascending=[False, True]
            )
        shown = table.filter(_MODULE_COLUMNS.split())
        return shown.dropna(axis=1, how="all").reset_index()


@dataclass
class ContrastResults:
    """Both directions of a contrast."""

    name: str
    directions: list[DirectionResults]


class ChangeResults:
    """The tests of the programs in one contrast."""

    def __init__(self, name: str, folder: Path) -> None:
        self.name, self.folder = name, folder / name
        self.changes = read_table(folder / f"{name}.tsv", index=False)

    def table(self) -> pd.DataFrame:
        """The tests, without the columns that say the same in every row."""
        alike = ["comparison"] if self.changes["comparison"].nunique() == 1 else []
        return self.changes.drop(columns=[*alike, "p_value"]).dropna(axis=1, how="all")


class Results:
    """All that a run wrote. `files` are its outputs, so that leftovers of older runs are not shown."""

    def __init__(
        self, config: Configured, pair_in: Callable[[str], Pair], files: Collection[Path]
    ) -> None:
        results = Path(config.results)
        self.config, self.files = config, files
        self.checks = read_table(results / "checks/samples.tsv")
        self.samples = [
            SampleResults(name, results, files)
            for name in self.checks.index[self.checks["analysed"]]
        ]
        names = read_table(results / "checks/contrasts.tsv").index.unique()
        self.contrasts = [
            ContrastResults(
                pair.title,
                [
                    DirectionResults(own, other, results / "dicolo" / name, files)
                    for own, other in (pair.conditions, pair.conditions[::-1])
                ],
            )
            for name, pair in zip(names, map(pair_in, names), strict=True)
        ]
        study = json.loads((results / "checks/study.json").read_text(encoding="utf-8"))
        self.notes, self.programs_folder = study["notes"], results / "programs"
        self.programs = read_table(results / "programs/summary.tsv") if study["programs"] else None
        self.changes = [
            ChangeResults(name, results / "programs/changes")
            for name in (config.contrasts if study["programs"] else ())
        ]
        self.across_folder = results / "across"
        compares = self.samples and len(self.samples) + len(config.signatures) > 1
        self.across = read_table(self.across_folder / "modules.tsv") if compares else None
