"""What a figure is computed from."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from localgenes.benchmark.datasets import LABEL, Prepared
from localgenes.benchmark.figures._parts import cell_map
from localgenes.enrichment.overlap import COLUMNS, enrich
from localgenes.errors import require_known
from localgenes.graph.layout import cell_layout
from localgenes.modules.activity import gene_sets_of, module_activity
from localgenes.modules.cycle import cell_cycle
from localgenes.modules.find import find_modules
from localgenes.numerics.multiple_testing import SIGNIFICANT
from localgenes.preprocessing.normalize import counts_of

Modules = dict[Any, list[str]]
_ALIKE = 0.2


class Study(Prepared):
    """A data set, with whatever of its analysis a figure asks for."""

    @property
    def raw(self) -> AnnData:
        return AnnData(counts_of(self.adata), self.adata.obs[[]], self.adata.var[[]])

    @property
    def labels(self) -> pd.Series:
        return self.adata.obs.get(LABEL, pd.Series("no labels", self.adata.obs_names))

    @cached_property
    def layout(self) -> np.ndarray:
        return cell_layout(self.adata, seed=self.seed, threads=self.threads).to_numpy()

    @cached_property
    def cycle(self) -> pd.DataFrame:
        return cell_cycle(self.adata, seed=self.seed, threads=self.threads)

    @cached_property
    def modules(self) -> Modules:
        return gene_sets_of(
            find_modules(self.adata, self.lmd(), seed=self.seed, threads=self.threads)
        )

    @cached_property
    def own_activity(self) -> pd.DataFrame:
        return self.activity(self.modules)

    def activity(self, modules: Modules) -> pd.DataFrame:
        return module_activity(self.adata, modules, seed=self.seed, threads=self.threads)

    def expression(self, gene: str) -> np.ndarray:
        require_known("`genes`", [gene], self.adata.var_names)
        return self.adata[:, gene].X.toarray().ravel()

    def modules_like(self, values: np.ndarray, count: int) -> Modules:
        """The modules whose activity correlates best with some values of the cells."""
        varied = self.own_activity.loc[:, self.own_activity.std() > 0]
        alike = varied.corrwith(pd.Series(values, varied.index)).nlargest(count)
        return {
            number: self.modules[number]
            for number in alike.index[alike >= min(_ALIKE, alike.max())]
        }

    @cached_property
    def cycle_modules(self) -> Modules:
        return self.modules_like(self.cycle[["S_score", "G2M_score"]].max(axis=1).to_numpy(), 3)

    def marker_genes(self, given: list[str], count: int) -> list[str]:
        """`given`, then modules' best genes: those that most modules follow, and unlike each other."""
        leaders = [members[0] for members in self.modules.values()]
        leaders.sort(key=lambda gene: -len(self.modules_like(self.expression(gene), 4)))
        genes = list(given)
        for leader in leaders:
            if all(
                np.corrcoef(self.expression(leader), self.expression(gene))[0, 1] < 0
                for gene in genes
            ):
                genes.append(leader)
        return genes[:count]

    def maps(
        self, row: str, first: tuple[str, pd.Series], modules: Modules, xy: np.ndarray | None = None
    ) -> pd.DataFrame:
        """A row of maps: named labels, then each module's activity."""
        xy, activity = self.layout if xy is None else xy, self.activity(modules)
        titles = {number: f"module {number}: {genes[0]}" for number, genes in modules.items()}
        return pd.concat(
            [
                cell_map(row, first[0], xy, label=first[1]),
                *(cell_map(row, titles[n], xy, activity[n]) for n in modules),
            ]
        )


@dataclass
class Sources:
    """A figure's data sets by name, the benchmark's tables that it shows, and its settings."""

    studies: dict[str, Study] = field(default_factory=dict)
    conditions: list[AnnData] = field(default_factory=list)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    gene_sets: list[str] = field(default_factory=list)
    genes: list[str] = field(default_factory=list)
    dicolo: dict[str, Any] = field(default_factory=dict)
    seed: int = 0
    threads: int | None = None

    @property
    def first(self) -> Study:
        return next(iter(self.studies.values()))

    def terms(self, modules: Modules, background: pd.Index) -> pd.DataFrame:
        """Each module's five best significant gene sets. One empty row stands for none."""
        tables = [
            table for path in self.gene_sets if len(table := enrich(modules, path, background))
        ]
        hits = pd.concat(tables) if tables else pd.DataFrame(columns=COLUMNS)
        hits = hits[hits["q_value"] < SIGNIFICANT].sort_values(["module", "p_value"], kind="stable")
        return hits.groupby("module").head(5) if len(hits) else hits.reindex([0])
