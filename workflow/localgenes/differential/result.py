"""One direction of a contrast, as the tables that users read."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from localgenes.differential.activity import active_shares, chance_of_on, scaled_scores, whereabouts
from localgenes.differential.condition import Condition
from localgenes.differential.confirmation.crossfit import Confirmation
from localgenes.differential.confirmation.donors import Donors
from localgenes.differential.confirmation.tables import TEST_COLUMNS, module_row
from localgenes.differential.paper.components import Components
from localgenes.differential.paper.modules import importance
from localgenes.markers.flags import technical_flags
from localgenes.modules.find import named_few


class Search(NamedTuple):
    """What is known of a contrast before transport. A `side` is 0 for the first condition.

    `genes` are those to compare. `members` has the genes of each `side` and `module`, best first.
    `tests` and `support` have each module's and each sample's rows, unless no cells were held out.
    """

    genes: pd.DataFrame
    members: pd.DataFrame
    tests: pd.DataFrame
    support: pd.DataFrame

    def modules(self, side: int) -> list[pd.Index]:
        """The genes of one condition's modules, in the order of their numbers."""
        own = self.members[self.members["side"] == side]
        return [pd.Index(genes) for _, genes in own.groupby("module")["gene"]]


@dataclass(repr=False)
class DicoloResult:
    """What co-localizes in one condition and not in the other.

    Attributes
    ----------
    genes
        By gene, best first: `loading` on the first eigenvector, `rank` by its magnitude,
        `selected`, the first `component` that selects it with its `fdr`, and its `module`.
        `evidence` and `evidence_rank` draw on all the kept components.
    modules
        By module, most important first: its size, `importance`, `effect`, `p_value`,
        `q_value`, whether it is `significant`, its `replication` across donors, and `flags`.
        `active_share` and `active_share_other` are its share of active cells in each condition.
        It is `confined` if most cells of the other have it on: then it is not higher here.
        `private_to` names the donor that has nearly all of its active cells.
    support
        A row per module and sample of either condition: `colocalization`, whether the
        sample's donor `supports` the module, and the `active_share` of its cells.
    activity, on
        Both conditions' cells by modules: the paper's score, scaled within each condition,
        and the chance that the module is on, on one scale for both.
    spectrum, loadings
        The differential operator's eigenvalues, and the kept components' loadings.
    distances, exact
        Transport distances between the genes in this condition, and which of them are exact.
    folds
        The fold in which each cell of both conditions was held out.
    reverse
        The result for the other condition.
    """

    genes: pd.DataFrame
    modules: pd.DataFrame
    support: pd.DataFrame
    activity: pd.DataFrame
    on: pd.DataFrame
    spectrum: pd.DataFrame
    loadings: pd.DataFrame
    distances: pd.DataFrame = field(init=False, repr=False)
    exact: pd.DataFrame = field(init=False, repr=False)
    folds: pd.DataFrame = field(init=False, repr=False)
    reverse: "DicoloResult" = field(init=False, repr=False)

    def __repr__(self) -> str:
        modules = self.modules
        first = f"{len(modules)} modules among {len(self.genes):,} compared genes"
        if "significant" in modules:
            modules = modules[modules["significant"].astype(bool)]
            first += f", of which {len(modules)} significant"
        lines = [f"{number:>3}  {genes}" for number, genes in modules["top_genes"].head(10).items()]
        tables = "Tables: .modules, .genes, .support, .activity, .on; the other direction: .reverse"
        return "\n".join([first, *lines, tables])


def _evidence(components: Components) -> pd.Series:
    """The length of a gene's loadings, each times its eigenvalue's excess over the first not kept."""
    loadings = components.loadings.pivot(columns="component", values="loading")
    values = components.spectrum["eigenvalue"]
    excess = values[loadings.columns] - values.iloc[min(loadings.shape[1], len(values) - 1)]
    return (loadings * excess).pow(2).sum(axis=1) ** 0.5


def _gene_table(
    components: Components, modules: dict[int, pd.Index], tested: pd.Index
) -> pd.DataFrame:
    """The compared genes by rank, then those too rare to compare, each with its module."""
    compared = components.genes.index
    genes = components.genes.reindex(compared.append(tested.difference(compared)))
    evidence = _evidence(components).reindex(genes.index, fill_value=0)
    genes = genes.assign(
        loading=genes["loading"].fillna(0),
        rank=np.arange(1, len(genes) + 1),
        selected=genes["selected"].eq(True),
        evidence=evidence,
        evidence_rank=evidence.rank(method="first", ascending=False).astype(int),
    )
    numbers = {gene: number for number, members in modules.items() for gene in members}
    genes.insert(3, "module", pd.Series(numbers, dtype="Int64"))
    return genes


def _tests(
    search: Search, side: int, numbers: np.ndarray, conditions: Sequence[Condition]
) -> pd.DataFrame:
    """The search's modules have the first of `numbers`. The others are untested, with a p of 1."""
    rows = search.tests[search.tests["side"] == side].to_dict("records")
    cells = [condition.adata.n_obs for condition in conditions]
    rows += [module_row(Confirmation.of(cells, 1), Donors(conditions))] * (len(numbers) - len(rows))
    return pd.DataFrame(rows, numbers, list(TEST_COLUMNS)).astype(TEST_COLUMNS)


def tabulate(
    conditions: Sequence[Condition],
    components: Components,
    groups: Sequence[pd.Index],
    search: Search,
    side: int,
    tested: bool,
    seed: int,
    threads: int | None,
) -> DicoloResult:
    """The result for the first of `conditions`. `groups` begin with the search's modules."""
    importances = np.array([importance(components, genes) for genes in groups])
    sizes = np.array(list(map(len, groups)), int)
    order = np.lexsort([-sizes, -importances.round(12)])
    numbers = np.argsort(order) + 1
    modules = {number: groups[k] for number, k in enumerate(order, start=1)}
    table = pd.DataFrame(
        {"n_genes": sizes[order], "importance": importances[order]},
        pd.RangeIndex(1, len(groups) + 1, name="module"),
    )
    on = chance_of_on(conditions, modules, seed, threads)
    where, support = whereabouts(on, conditions[0]), active_shares(on)
    if tested:
        table = table.join(_tests(search, side, numbers, conditions))
        alone = (where["private_to"] != "") & table["replication"].isin(
            ["not replicated", "not tested"]
        )
        table["replication"] = table["replication"].mask(alone, "one donor")
        own = search.support[search.support["side"] == side].drop(columns="side")
        support = support.merge(own.assign(module=numbers[own["module"].to_numpy(int)]), "left")
        support = support.astype({"colocalization": float}).assign(
            supports=support["supports"].eq(True)
        )
    table = table.join(where).assign(
        flags=list(map(technical_flags, modules.values())),
        top_genes=list(map(named_few, modules.values())),
    )
    genes = _gene_table(components, modules, search.genes.index)
    activity = scaled_scores(conditions, modules, seed)
    return DicoloResult(
        genes, table, support, activity, on, components.spectrum, components.loadings
    )
