"""What the report's search knows of every gene."""

from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from localgenes.io.rule_files import read_table
from localgenes.markers.eligible import unscored_genes
from localgenes.report.cells import Cells
from localgenes.report.results import Results
from localgenes.report.tables import values_of

GENES_PER_BLOCK = 200  # of maps, which the page unpacks a block at a time
_SCORES = ["rank", "score", "excess", "q_value", "n_cells"]


class GeneIndex:
    """Scores and maps, each in the order of `names`."""

    def __init__(self, run: Results) -> None:
        self._run = run
        self._tables = {
            (own.anchor, own.name): self._scores(own.genes, own.unscored) for own in run.samples
        }
        self._maps: dict[str, tuple[pd.Index, np.ndarray]] = {}

    @staticmethod
    def _scores(markers: pd.DataFrame, unscored: pd.DataFrame) -> pd.DataFrame:
        verdict = np.select(
            [markers["housekeeping"].astype(bool), markers["selected"].astype(bool)],
            ["housekeeping", "selected marker"],
            "not selected",
        )
        scored = markers.filter(_SCORES).assign(verdict=verdict)
        others = unscored[["n_cells"]].assign(
            verdict="not scored: " + unscored["reason"].astype(str)
        )
        return pd.concat([scored, others]) if len(others) else scored

    def add_maps(self, cells: Cells, adata: AnnData) -> None:
        """Draw every gene on `cells`. For the study, also take its scores."""
        self._maps[cells.tiles.name] = adata.var_names, cells.tiles.gene_maps(adata.X)
        if cells.tiles.name == "study":
            markers = read_table(self._run.programs_folder / "markers.tsv")
            own = self._scores(markers, unscored_genes(adata, markers))
            self._tables = {("study", "all samples together"): own} | self._tables

    def _names(self) -> pd.Index:
        lists = [
            *(own.index for own in self._tables.values()),
            *(own for own, _ in self._maps.values()),
        ]
        return pd.Index(sorted(set().union(*lists)), dtype=object)

    def described(self) -> dict[str, Any]:
        """The names, each set of cells' scores, and the ranks in DiCoLo's comparisons."""
        names, sources = self._names(), []
        for (anchor, title), table in self._tables.items():
            table = table.reindex(names)
            verdict, verdicts = pd.factorize(table.pop("verdict").fillna("not in its file"))
            columns = {name: values_of(column) for name, column in table.items()}
            described = {"anchor": anchor, "title": title, "columns": columns}
            sources.append(described | {"verdict": verdict.tolist(), "verdicts": list(verdicts)})
        compared = [
            {"title": f"{pair.name}: {side.name}", "genes": list(side.genes.index)}
            for pair in self._run.contrasts
            for side in pair.directions
        ]
        layout = {"maps": list(self._maps), "block": GENES_PER_BLOCK}
        return {"names": list(names), "sources": sources, "compared": compared} | layout

    def map_blocks(self) -> list[bytes]:
        """For each block of genes, their maps one after the other. A dot stands where cells lack the gene."""
        names, parts = self._names(), []
        for genes, digits in self._maps.values():
            padded = np.vstack([digits, np.full((1, digits.shape[1]), ord("."), np.uint8)])
            parts.append(padded[genes.get_indexer(names)])
        maps = np.hstack(parts)
        return [
            maps[at : at + GENES_PER_BLOCK].tobytes()
            for at in range(0, len(names), GENES_PER_BLOCK)
        ]
