"""From two conditions' gene distances to tested modules, in both directions."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from localgenes.differential.activity import chance_of_on, scaled_scores
from localgenes.differential.coexpression import (
    Evidence,
    distinct_genes,
    matched_evidence,
    strength,
)
from localgenes.differential.condition import Condition
from localgenes.differential.margin import exceeds
from localgenes.differential.paper.components import Components, compare_conditions
from localgenes.differential.paper.modules import importance, selected_modules
from localgenes.differential.replicates import ACCEPTED, Replicates
from localgenes.markers.flags import technical_flags
from localgenes.modules.activity import ACTIVE
from localgenes.modules.find import named_few
from localgenes.numerics.matrices import gene_sums
from localgenes.numerics.multiple_testing import SIGNIFICANT, benjamini_hochberg
from localgenes.numerics.threads import in_threads, serial_blas, threads_each
from localgenes.settings import ComparisonSettings

log = logging.getLogger(__name__)
_FEWEST_GENES = 10
_MOST_CELLS = 0.5
_STRENGTHS = 2, 20  # a module's weight grows with its strength between these
_KEYS = ["module", "condition", "sample"]
_TEST_COLUMNS = [
    *(
        "colocalization",
        "colocalization_other",
        "effect",
        "p_value",
        "weight",
        "q_value",
        "significant",
    ),
    *("replication", "supporting_units", "units", "sample_p_value", "least_sample_p_value"),
]


@dataclass
class DicoloResult:
    """What co-localizes in one condition and not in the other.

    Attributes
    ----------
    genes
        By gene, best first: `loading` on the first eigenvector, `rank` by its magnitude,
        `selected`, the first `component` that selects it with its `fdr`, and its `module`.
    modules
        By module, most important first: its size, `importance`, `effect`, `p_value`,
        `q_value`, whether it is `significant`, its `replication` across donors, and `flags`.
        `active_share` and `active_share_other` are its share of active cells in each condition.
        It is `confined` if most cells of the other have it on: then it is not higher here.
    support
        A row per module and sample of either condition: `colocalization`, whether the
        sample's donor `supports` the module, and the `active_share` of its cells.
    activity, on
        Both conditions' cells by modules: the paper's score, scaled within each condition,
        and the chance that the module is on, on one scale for both.
    spectrum, loadings
        The differential operator's eigenvalues, and the kept components' loadings.
    distances
        Exact transport distances between the genes, in this condition.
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
    distances: pd.DataFrame
    reverse: "DicoloResult" = field(init=False, repr=False)


def _compared_genes(condition: Condition, tested: pd.DataFrame, min_cells: int) -> np.ndarray:
    """Genes in a handful of cells coincide by chance, and would lead the spectrum."""
    cells = gene_sums(condition.discovery).detected[
        condition.adata.var_names.get_indexer(tested.index)
    ]
    compared = (cells >= min_cells) | (
        (cells > 0) & tested["screened"] | tested["included"]
    ).to_numpy()
    return compared if compared.sum() >= _FEWEST_GENES else np.ones(len(tested), bool)


def _test(
    modules: dict[int, pd.Index], conditions: Sequence[Condition], evidence: Sequence[Evidence]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each module's test on the held-out cells, and each sample's part in it."""
    replicates = Replicates(*(condition.units[condition.held_out] for condition in conditions))
    rows, by_sample = [], []
    for number, genes in modules.items():
        own, other = (side.by_held_out_cell(genes) for side in evidence)
        verdict, supporting = replicates.judge(own, other)
        means = {"colocalization": own.mean(), "colocalization_other": other.mean()}
        test = {"effect": own.mean() - other.mean(), "p_value": exceeds(own, other)}
        weight = np.clip(strength(genes, *evidence), *_STRENGTHS) ** 2
        rows.append(means | test | {"weight": weight} | verdict)
        for condition, values in zip(conditions, (own, other), strict=True):
            held = condition.held_out
            for (sample, unit), mean in (
                pd.Series(values)
                .groupby([condition.samples[held], condition.units[held]])
                .mean()
                .items()
            ):
                by_sample.append(
                    (number, condition.name, sample, mean, values is own and unit in supporting)
                )
    support = pd.DataFrame(by_sample, columns=[*_KEYS, "colocalization", "supports"])
    return pd.DataFrame(rows, list(modules), _TEST_COLUMNS), support


def _gene_table(
    components: Components, modules: dict[int, pd.Index], rare: pd.Index
) -> pd.DataFrame:
    """The compared genes by rank, then those too `rare` to compare, each with its module."""
    genes = components.genes.reindex(components.genes.index.append(rare))
    genes = genes.assign(
        loading=genes["loading"].fillna(0),
        rank=np.arange(1, len(genes) + 1),
        selected=genes["selected"].eq(True),
    )
    numbers = {gene: number for number, members in modules.items() for gene in members}
    genes.insert(3, "module", pd.Series(numbers, dtype="Int64"))
    return genes


def _active_shares(on: pd.DataFrame) -> pd.DataFrame:
    shares = (on > ACTIVE).groupby(_KEYS[1:], sort=False).mean().reset_index()
    shares = shares.melt(_KEYS[1:], var_name="module", value_name="active_share")
    return shares[[*_KEYS, "active_share"]]


def _confinement(on: pd.DataFrame, own_cells: int) -> pd.DataFrame:
    """Genes that are on in most of the other condition cannot co-localize there, however high."""
    active = on > ACTIVE
    own, other = active.iloc[:own_cells].mean(), active.iloc[own_cells:].mean()
    confined = (other > _MOST_CELLS) & (other > own)
    return pd.DataFrame({"active_share": own, "active_share_other": other, "confined": confined})


def _direction(
    conditions: Sequence[Condition],
    distances: Sequence[np.ndarray],
    evidence: Sequence[Evidence],
    tested: pd.DataFrame,
    settings: ComparisonSettings,
    threads: int,
) -> DicoloResult:
    compared = _compared_genes(conditions[0], tested, settings.min_cells)
    own, other = (matrix[np.ix_(compared, compared)] for matrix in distances)
    names = tested.index[compared]
    components = compare_conditions(own, other, names, settings, threads)
    groups = selected_modules(components, pd.DataFrame(own, names, names), settings)
    if settings.prune:
        pruned = in_threads(lambda genes: distinct_genes(genes, *evidence), groups, threads)
        groups = [genes for genes in pruned if len(genes) >= settings.min_size]
    groups.sort(key=lambda genes: (-round(importance(components, genes), 12), -len(genes)))
    modules = dict(enumerate(groups, start=1))

    table = pd.DataFrame(
        {
            "n_genes": list(map(len, groups)),
            "importance": [importance(components, members) for members in groups],
        },
        pd.RangeIndex(1, len(groups) + 1, name="module"),
    )
    on = chance_of_on(conditions, modules, threads)
    support = _active_shares(on)
    if settings.holdout:
        tests, by_sample = _test(modules, conditions, evidence)
        table, support = table.join(tests), support.merge(by_sample, "left", _KEYS)
    table = table.join(_confinement(on, conditions[0].adata.n_obs)).assign(
        flags=list(map(technical_flags, groups)), top_genes=list(map(named_few, groups))
    )
    genes = _gene_table(components, modules, tested.index[~compared])
    whole = pd.DataFrame(distances[0], tested.index, tested.index)
    activity = scaled_scores(conditions, modules)
    return DicoloResult(
        genes, table, support, activity, on, components.spectrum, components.loadings, whole
    )


def _correct(tables: list[pd.DataFrame]) -> None:
    """Fill in the q-values. Both directions are one family, so the error rate is the contrast's.

    The weights owe nothing to the held-out cells, so they keep that rate (Genovese et al. 2006).
    """
    p_values, weights = (
        np.concatenate([table[name].to_numpy(float) for table in tables])
        for name in ("p_value", "weight")
    )
    weights = weights * len(weights) / max(weights.sum(), 1)
    q_values = np.maximum(benjamini_hochberg(p_values / weights), p_values)
    for table, rows in zip(
        tables, (slice(len(tables[0])), slice(len(tables[0]), None)), strict=True
    ):
        table["weight"], table["q_value"] = weights[rows], q_values[rows]
        table["significant"] = (q_values[rows] < SIGNIFICANT) & table["replication"].isin(ACCEPTED)


@serial_blas
def find_differences(
    conditions: Sequence[Condition],
    distances: Sequence[np.ndarray],
    tested: pd.DataFrame,
    settings: ComparisonSettings,
    threads: int | None = None,
) -> DicoloResult:
    """The first condition's result, with the second's as its `reverse`.

    `tested` is from `select_genes`, and `distances` are between its genes.
    """
    needs_evidence = settings.holdout or settings.prune
    evidence = (
        matched_evidence(conditions, tested.index, settings, threads) if needs_evidence else []
    )
    each = threads_each(threads, 2)
    forward, reverse = in_threads(
        lambda step: _direction(
            conditions[::step], distances[::step], evidence[::step], tested, settings, each
        ),
        (1, -1),
        threads,
    )
    forward.reverse, reverse.reverse = reverse, forward
    if settings.holdout:
        _correct([forward.modules, reverse.modules])
        for condition, table in zip(conditions, (forward.modules, reverse.modules), strict=True):
            log.info(
                f"{condition.name}: {table['significant'].sum()} of {len(table)} modules are significant"
            )
    return forward
