"""How active each module is in each cell."""

import logging
from collections.abc import Hashable, Iterable, Mapping

import numpy as np
import pandas as pd
from anndata import AnnData

from localgenes.errors import InputError, listing
from localgenes.modules.mixture import count_on_calls
from localgenes.numerics.progress import tracked
from localgenes.numerics.slices import gene_columns
from localgenes.numerics.threads import in_threads
from localgenes.preprocessing.normalize import expression_of

log = logging.getLogger(__name__)
GeneSets = Mapping[Hashable, Iterable[str]]
ACTIVE = 0.5  # a cell counts as active above this
_ROUNDS = 100


def gene_sets_of(modules: pd.DataFrame | GeneSets) -> dict[Hashable, list[str]]:
    """Genes by module, from a table by gene with the column `module` or `program`, or from a mapping."""
    if isinstance(modules, pd.DataFrame):
        table = modules.set_index("gene") if "gene" in modules else modules
        table = table if "module" in table else table.rename(columns={"program": "module"})
        return {
            name: list(part.index)
            for name, part in table.groupby(
                "module", observed=True, sort=pd.api.types.is_numeric_dtype(table["module"])
            )
        }
    return {
        name: [genes] if isinstance(genes, str) else list(genes) for name, genes in modules.items()
    }


def matched_sets(modules: pd.DataFrame | GeneSets, genes: pd.Index) -> dict[Hashable, list[str]]:
    """Each set's genes as the data name them; none if the data lack most of them.

    Case is ignored for a set that is mostly in another one, as a mouse's is for human data.
    """
    known, by_upper = set(genes), {gene.upper(): gene for gene in genes[::-1]}
    matched = {}
    for name, members in gene_sets_of(modules).items():
        members = list(dict.fromkeys(map(str, members)))
        exact = [gene for gene in members if gene in known]
        loose = [gene if gene in known else by_upper.get(gene.upper()) for gene in members]
        found = list(dict.fromkeys(filter(None, loose)))
        if len(found) < 2 * len(exact):
            found = exact
        elif found:
            log.info(f"The genes of '{name}' are matched whatever their letter case")
        matched[name] = found if 2 * len(found) >= len(members) else []
    return matched


def module_activity(
    adata: AnnData, modules: pd.DataFrame | GeneSets, *, seed: int = 0, threads: int | None = None
) -> pd.DataFrame:
    """The chance, from 0 to 1, that each module is on in each cell, as in the LMD paper.

    In each of 100 rounds, half of the module's genes are averaged, a Gaussian mixture is
    fitted to the cells' values, and its upper components are "on":

        activity[cell, module] = (rounds in which the cell is on) / 100

    Parameters
    ----------
    adata : AnnData, shape (n_cells, n_genes)
        Preprocessed data. It need not be the sample that the modules came from.
    modules
        A table from `find_modules`, or your own signatures as lists of genes by name.

    Returns
    -------
    DataFrame, shape (n_cells, n_modules)
        A module most of whose genes are not in the data is NaN. Modules keep their numbers as the
        columns' names, which h5ad cannot store; `annotate` writes them into an AnnData.

    References
    ----------
    Li et al. (2025). Communications Biology. doi:10.1038/s42003-025-08485-y
    """
    sets = matched_sets(modules, adata.var_names)
    if sets and not any(sets.values()):
        wanted = next(iter(gene_sets_of(modules).values()))
        raise InputError(
            f"the data lack most genes of every module (such as {listing(wanted[:3])}); they have "
            f"{listing(adata.var_names[:3])}. Use the same kind of gene names, from one species."
        )
    return activity_of_matched(adata, sets, seed, threads)


def activity_of_matched(
    adata: AnnData, sets: Mapping[Hashable, list[str]], seed: int, threads: int | None
) -> pd.DataFrame:
    """`module_activity` for the result of `matched_sets`."""
    if unscored := [name for name, genes in sets.items() if not genes]:
        log.warning(f"The data lack most genes of {listing(unscored)}, which are not scored")
    present = pd.Index(sorted({gene for genes in sets.values() for gene in genes}), dtype=object)
    columns = gene_columns(expression_of(adata), adata.var_names.get_indexer(present), threads)

    def activity(genes: list[str]) -> np.ndarray:
        positions = np.flatnonzero(present.isin(genes))
        if len(positions) == 0:
            return np.full(adata.n_obs, np.nan)
        # The same seed for each: a module's activity does not depend on which others are scored.
        rng = np.random.default_rng(seed)
        draws = rng.permuted(np.tile(positions, (_ROUNDS, 1)), axis=1)[:, : -(-len(positions) // 2)]
        calls = np.zeros(adata.n_obs, np.uint8)
        count_on_calls(columns.indptr, columns.indices, columns.data, draws.copy(), rng, calls)
        return calls / _ROUNDS

    values = list(tracked(in_threads(activity, sets.values(), threads), [1] * len(sets), "modules"))
    table = np.reshape(values, (len(sets), adata.n_obs)).T
    return pd.DataFrame(table, adata.obs_names.rename("cell"), pd.Index(list(sets), name="module"))
