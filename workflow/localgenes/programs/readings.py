"""How active each program is in each cell, and its three measures in any group of cells."""

import logging

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from localgenes.errors import require_known
from localgenes.numerics.compiled import kernel
from localgenes.numerics.matrices import gene_sums, with_values
from localgenes.numerics.slices import some_genes
from localgenes.numerics.threads import in_threads
from localgenes.preprocessing.cells import samples_of
from localgenes.preprocessing.normalize import molecules_of
from localgenes.preprocessing.unlisted import Unlisted
from localgenes.programs.detection import common_depth, detection_chances
from localgenes.programs.grouping import leading
from localgenes.programs.threshold import genes_for_on, own_parts

log = logging.getLogger(__name__)
MEASURES = ("level", "share", "colocalization")
_FEWEST_GENES, _SHARE_OF_GENES = 3, 1 / 3  # of a program's leading ones, to read it by
_FLOOR = 0.01  # of the level in active cells; it is added to every level, to keep the log finite


@kernel
def _chances_of_at_least(starts: np.ndarray, chances: np.ndarray, genes: int) -> np.ndarray:
    """For each row of independent chances, the chance that at least 0, 1, 2... of them come true."""
    out = np.zeros((len(starts) - 1, genes + 1))
    for cell in range(len(out)):
        row = out[cell]
        row[0] = 1
        for seen, chance in enumerate(chances[starts[cell] : starts[cell + 1]]):
            for count in range(seen + 1, 0, -1):
                row[count] += (row[count - 1] - row[count]) * chance
    return out


def _readable(first: pd.DataFrame, study: AnnData) -> tuple[pd.DataFrame, dict[int, list[str]]]:
    """The leading genes that all samples list, once those that lack too many are set aside."""
    unlisted = Unlisted.of(study.var, study.obs)
    absent = unlisted.absent[:, study.var_names.get_indexer(first.index)]
    kept, unread = np.ones(len(first), bool), {}
    for program, genes in first.groupby("program").indices.items():
        lacks = absent[:, genes]
        worst, aside = np.argsort(-lacks.sum(axis=1), kind="stable"), 0
        needed = max(_FEWEST_GENES, _SHARE_OF_GENES * len(genes))
        while np.sum(~lacks[worst[aside:]].any(axis=0)) < min(needed, len(genes)):
            aside += 1
        kept[genes] = ~lacks[worst[aside:]].any(axis=0)
        unread[program] = sorted(unlisted.names[worst[:aside]])
    return first[kept], unread


class Readings:
    """Each cell's reading of each program, by the program's leading genes.

    Attributes
    ----------
    activity
        Cells by programs: the chance that the cell shows enough of the genes at the common depth.
    clear
        The same, for as many genes as the typical active cell shows.
    expression
        Cells by programs: counts per million, in which a gene counts by its weight, not its abundance.
    where_on
        By program: its expression in the active cells.
    unread
        By program: the samples whose files lack too many of its genes to be compared.
    """

    def __init__(self, study: AnnData, genes: pd.DataFrame, threads: int | None) -> None:
        require_known("the table of programs", leading(genes).index, study.var_names)
        first, self.unread = _readable(leading(genes), study)
        counts, depth = molecules_of(study)
        counts = some_genes(counts, study.var_names.get_indexer(first.index), threads)
        self.depth = common_depth(depth, samples_of(study))
        log.info(f"Activity is read at a depth of {self.depth:,.0f} counts")
        column, programs = pd.factorize(first["program"])
        self.programs = pd.Index(programs, name="program")
        self._members = sparse.csr_matrix(np.eye(len(programs))[column])
        self._shown = detection_chances(counts, depth, self.depth)
        self.expression = self._per_million(counts, depth, column, first["weight"].to_numpy(float))
        own_part = own_parts((self._shown @ self._members).toarray())

        def read(program: int) -> tuple[np.ndarray, np.ndarray]:
            own = self._shown[:, column == program]
            at_least = _chances_of_at_least(own.indptr, own.data, own.shape[1])
            least = min(genes_for_on(at_least, own_part[:, program]), own.shape[1])
            shares = at_least.mean(axis=0)
            median = np.count_nonzero(shares >= shares[least] / 2) - 1
            return at_least[:, least], at_least[:, median]

        self.activity, self.clear = np.zeros((2, study.n_obs, len(programs)), np.float32)
        for k, reading in enumerate(in_threads(read, range(len(programs)), threads)):
            self.activity[:, k], self.clear[:, k] = reading
        active = np.maximum(self.activity.sum(axis=0, dtype=float), 1e-12)
        self.where_on = (self.expression * self.activity).sum(axis=0) / active

    def _per_million(
        self, counts: sparse.csr_matrix, depth: np.ndarray, column: np.ndarray, weights: np.ndarray
    ) -> np.ndarray:
        rates = with_values(counts, counts.data / depth.repeat(np.diff(counts.indptr)))
        totals = gene_sums(rates).values
        scale = weights / np.maximum(totals, 1e-30)
        scale *= (np.bincount(column, totals) / np.bincount(column, totals * scale))[column]
        return 1e6 * (rates @ (sparse.diags(scale) @ self._members)).toarray()

    def measure(self, groups: pd.DataFrame) -> pd.DataFrame:
        """A row for each program and each distinct row of `groups`, which is by cell.

        Cells with a missing value in `groups` are left out. A `sample` has no values for the
        programs that are `unread` in it.
        """
        grouped = groups.groupby(list(groups), sort=False, observed=True)
        codes = grouped.ngroup().fillna(-1).to_numpy(np.int64)
        kept = np.flatnonzero(codes >= 0)
        sizes = np.bincount(codes[kept])[:, None]
        means = sparse.csr_matrix(
            (1 / sizes[codes[kept], 0], (codes[kept], kept)), (len(sizes), len(codes))
        )
        values = {
            "level": np.log2(means @ self.expression + _FLOOR * self.where_on),
            "share": means @ self.activity,
            "colocalization": self._colocalization(means, sizes),
        }
        keys = groups.iloc[kept[np.unique(codes[kept], return_index=True)[1]]]
        table = keys.iloc[np.tile(np.arange(len(keys)), len(self.programs))].reset_index(drop=True)
        table.insert(0, "program", self.programs.repeat(len(keys)))
        unread = np.array([keys["sample"].isin(self.unread[name]) for name in self.programs], bool)
        return table.assign(
            **{
                name: np.where(unread.ravel(), np.nan, own.T.ravel())
                for name, own in values.items()
            },
            n_cells=np.tile(sizes[:, 0], len(self.programs)),
        )

    def _colocalization(self, means: sparse.csr_matrix, sizes: np.ndarray) -> np.ndarray:
        """The mean correlation between two genes' detection, over a group's cells."""
        shown, members = self._shown, self._members
        sums = (shown @ members).toarray()
        squares = (with_values(shown, shown.data**2) @ members).toarray()
        by_gene = (means @ shown).toarray()
        # Both moments are over pairs of different genes, so that no gene's own noise enters.
        together = means @ (sums**2 - squares)
        apart = (by_gene @ members) ** 2 - by_gene**2 @ members
        most = (np.ravel(members.sum(axis=0)) - 1) * ((by_gene * (1 - by_gene)) @ members)
        covariance = (together - apart) * sizes / np.maximum(sizes - 1, 1)
        return np.divide(covariance, most, out=np.zeros_like(most), where=most > 0)
