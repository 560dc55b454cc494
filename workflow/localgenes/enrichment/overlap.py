"""Over-representation of gene sets in modules, by the hypergeometric test."""

import logging
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd
from gseapy.stats import calc_pvalues

from localgenes.errors import concerning
from localgenes.io.genesets import read_gene_sets, require_matching_names
from localgenes.modules.activity import GeneSets, gene_sets_of
from localgenes.numerics.multiple_testing import benjamini_hochberg
from localgenes.settings import TermSettings, takes

log = logging.getLogger(__name__)
COLUMNS = [
    "module",
    "term",
    "overlap",
    "module_genes",
    "term_genes",
    "fold",
    "p_value",
    "q_value",
    "genes",
]
_DEFAULT = TermSettings.model_construct()


@takes(TermSettings)
def enrich(
    modules: pd.DataFrame | GeneSets,
    gene_sets: GeneSets | str | Path,
    background: Iterable[str],
    *,
    min_genes: int = _DEFAULT.min_genes,
    max_genes: int = _DEFAULT.max_genes,
) -> pd.DataFrame:
    """Test each module for more of each gene set than chance gives, offline, with gseapy.

    With N genes in the background, K of them in the set, n in the module and k in both:

        p = P(Hypergeometric(N, K, n) >= k)

    Parameters
    ----------
    modules
        A table by gene with the column `module`, or lists of genes by name.
    gene_sets
        A GMT file, or lists of genes by name.
    background
        The genes that could have been in a module: the index of `lmd`'s or DiCoLo's genes.

    Returns
    -------
    A row for each module and set that share a gene. `q_value` is Benjamini-Hochberg's
    within a module, over all the sets tested, including those with no shared gene.

    References
    ----------
    Fang, Liu and Peltz (2023). Bioinformatics. doi:10.1093/bioinformatics/btac757
    """
    options, universe = TermSettings.among(locals()), set(background)
    sets = read_gene_sets(gene_sets) if isinstance(gene_sets, str | Path) else gene_sets
    require_matching_names(sets, universe)
    return _overlaps(modules, sets, universe, options)


def enrich_collections(
    modules: pd.DataFrame,
    files: Mapping[str, str],
    background: Iterable[str],
    options: TermSettings,
    unchecked: Collection[str],
) -> pd.DataFrame:
    """As `enrich`, for several files by name, with the column `collection`.

    Only the names in the `unchecked` collections must match the background. The others were checked
    against all genes of the data, and a short list may rightly have none that was tested here.
    """
    tables, universe = [], set(background)
    for name, path in files.items():
        with concerning(f"gene sets {path}"):
            sets = read_gene_sets(path)
            if name in unchecked:
                require_matching_names(sets, universe)
        tables.append(_overlaps(modules, sets, universe, options))
        tables[-1].insert(1, "collection", name)
    table = pd.concat([table for table in tables if len(table)] or tables)
    return table.sort_values(["module", "p_value"], kind="stable")


def _overlaps(
    modules: pd.DataFrame | GeneSets,
    sets: Mapping[Any, Iterable[str]],
    universe: set[str],
    options: TermSettings,
) -> pd.DataFrame:
    tested = {term: universe.intersection(genes) for term, genes in sets.items()}
    tested = {
        term: genes
        for term, genes in tested.items()
        if options.min_genes <= len(genes) <= options.max_genes
    }
    log.info(f"Testing {len(tested):,} of {len(sets):,} sets, against {len(universe):,} genes")
    tables = []
    for module, members in gene_sets_of(modules).items():
        query = universe.intersection(members)
        touched = {term: genes for term, genes in tested.items() if not query.isdisjoint(genes)}
        if not touched:
            continue
        # The p-value depends on a set only through two counts, so one set stands for each pair.
        counts = {term: (len(query & genes), len(genes)) for term, genes in touched.items()}
        examples = {pair: touched[term] for term, pair in counts.items()}
        pairs, p_values, *_ = calc_pvalues(query, examples, len(universe))
        p_of = dict(zip(pairs, p_values, strict=True))
        table = pd.DataFrame(
            [
                (
                    module,
                    term,
                    hits,
                    len(query),
                    size,
                    hits * len(universe) / (len(query) * size),
                    p_of[hits, size],
                )
                for term, (hits, size) in counts.items()
            ],
            columns=COLUMNS[:-2],
        )
        table["q_value"] = benjamini_hochberg(table["p_value"].to_numpy(), len(tested))
        table["genes"] = [", ".join(sorted(query & genes)) for genes in touched.values()]
        tables.append(table.sort_values("p_value", kind="stable"))
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=COLUMNS)
