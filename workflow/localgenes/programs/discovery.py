"""Which genes form a study's programs. Nothing here knows a sample's condition."""

import logging
from typing import NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData

from localgenes.graph.build import cell_graph
from localgenes.markers.eligible import trusted
from localgenes.markers.score import lmd
from localgenes.numerics.slices import some_genes
from localgenes.numerics.threads import serial_blas
from localgenes.preprocessing.cells import as_plain, samples_of
from localgenes.preprocessing.normalize import molecules_of
from localgenes.preprocessing.unlisted import Unlisted
from localgenes.programs.detection import common_depth, detection_chances
from localgenes.programs.factors import Correlations, factor_loadings, signal_spectrum
from localgenes.programs.grouping import group_into_programs
from localgenes.settings import ProgramSettings

log = logging.getLogger(__name__)
# The graph follows the variable genes, and misses a state that has none. So the genes in this share
# of the cells are searched too, and those that vary most with others join the localized ones.
_SEARCHED_SHARE, _ADDED_GENES = 0.02, 300


class Discovered(NamedTuple):
    """Each assigned gene's program and weight, and LMD's table of all genes that could be one."""

    genes: pd.DataFrame
    markers: pd.DataFrame


def even_draw(samples: np.ndarray, most: int, seed: int) -> np.ndarray:
    """The positions of up to `most` cells, as equally many from each sample as their sizes allow."""
    chance = pd.Series(np.random.default_rng(seed).random(len(samples)))
    turn = chance.groupby(samples).rank()
    return np.sort(np.lexsort([chance, turn])[:most])


@serial_blas
def discover(
    study: AnnData, options: ProgramSettings, seed: int, threads: int | None
) -> Discovered:
    """Factor the genes that localize in the pooled cells, and group them by their factors."""
    study = as_plain(study)
    drawn = even_draw(samples_of(study), options.max_cells, seed)
    cells = study[drawn].copy() if len(drawn) < study.n_obs else study
    graph = cell_graph(cells, embedding=options.embedding, threads=threads)
    markers = lmd(cells, graph=graph, seed=seed, threads=threads)
    counts, depth = molecules_of(cells)
    target = common_depth(depth, samples_of(cells))
    unlisted = Unlisted.of(cells.var, cells.obs)

    def correlations(genes: pd.Index) -> Correlations:
        positions = cells.var_names.get_indexer(genes)
        shown = detection_chances(some_genes(counts, positions, threads), depth, target)
        return Correlations(
            unlisted.filled(shown, positions), threads, unlisted.presence(positions)
        )

    genes = markers.loc[trusted(markers), "excess"].nlargest(options.genes).index
    detected = ~markers["housekeeping"] & (markers["n_cells"] > _SEARCHED_SHARE * cells.n_obs)
    others = markers.index[detected].difference(genes)
    if len(others) and options.embedding == "X_pca":
        vectors = signal_spectrum(correlations(genes.append(others))).vectors[len(genes) :]
        shared = pd.Series((vectors**2).sum(axis=1), others)
        genes = genes.append(shared[shared > 0].nlargest(_ADDED_GENES).index)

    table = pd.DataFrame({"program": np.zeros(0, np.int64), "weight": np.zeros(0)})
    if len(genes) >= options.min_size:
        among = correlations(genes)
        loadings = factor_loadings(signal_spectrum(among))
        table = group_into_programs(loadings, among, options.min_size, options.max_likeness)
    log.info(
        f"{table['program'].nunique()} programs hold {len(table):,} of {len(genes):,} genes, "
        f"found in {cells.n_obs:,} of {study.n_obs:,} cells"
    )
    return Discovered(table.set_axis(genes[table.index].rename("gene")), markers)
