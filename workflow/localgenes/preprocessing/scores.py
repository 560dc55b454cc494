"""Seurat's module score, and the cell-cycle phases that are called from it (Tirosh et al. 2016)."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy import sparse

from localgenes.errors import InputError
from localgenes.numerics.matrices import gene_sums

_BINS, _CONTROLS = 24, 100
_ENOUGH_CYCLE_GENES = 10

# Tirosh et al.'s lists as Seurat updated them in 2019, and three former symbols.
# Mouse orthologues differ only in case.
CYCLE_GENES = {
    "S": [
        "ATAD2",
        "BLM",
        "CASP8AP2",
        "CCNE2",
        "CDC45",
        "CDC6",
        "CDCA7",
        "CENPU",
        "CHAF1B",
        "CLSPN",
        "DSCC1",
        "DTL",
        "E2F8",
        "EXO1",
        "FEN1",
        "GINS2",
        "GMNN",
        "HELLS",
        "MCM4",
        "MCM5",
        "MCM6",
        "MCM7",
        "MLF1IP",
        "MRPL36",
        "MSH2",
        "NASP",
        "PCNA",
        "POLA1",
        "POLD3",
        "POLR1B",
        "PRIM1",
        "RAD51",
        "RAD51AP1",
        "RFC2",
        "RRM1",
        "RRM2",
        "SLBP",
        "TIPIN",
        "TYMS",
        "UBR7",
        "UHRF1",
        "UNG",
        "USP1",
        "WDR76",
    ],
    "G2M": [
        "ANLN",
        "ANP32E",
        "AURKA",
        "AURKB",
        "BIRC5",
        "BUB1",
        "CBX5",
        "CCNB2",
        "CDC20",
        "CDC25C",
        "CDCA2",
        "CDCA3",
        "CDCA8",
        "CDK1",
        "CENPA",
        "CENPE",
        "CENPF",
        "CKAP2",
        "CKAP2L",
        "CKAP5",
        "CKS1B",
        "CKS2",
        "CTCF",
        "DLGAP5",
        "ECT2",
        "FAM64A",
        "G2E3",
        "GAS2L3",
        "GTSE1",
        "HJURP",
        "HMGB2",
        "HMMR",
        "HN1",
        "JPT1",
        "KIF11",
        "KIF20B",
        "KIF23",
        "KIF2C",
        "LBR",
        "MKI67",
        "NCAPD2",
        "NDC80",
        "NEK2",
        "NUF2",
        "NUSAP1",
        "PIMREG",
        "PSRC1",
        "RANGAP1",
        "SMC4",
        "TACC3",
        "TMPO",
        "TOP2A",
        "TPX2",
        "TTK",
        "TUBB4B",
        "UBE2C",
    ],
}


def control_scores(
    expression: sparse.csr_matrix, sets: Iterable[np.ndarray], seed: int
) -> np.ndarray:
    """Cells by sets: the mean of a set's genes, less that of random genes of like abundance."""
    genes = expression.shape[1]
    by_abundance = np.argsort(gene_sums(expression).values, kind="stable")
    bins = np.array_split(by_abundance, min(_BINS, genes))
    bin_of = np.repeat(np.arange(len(bins)), list(map(len, bins)))[np.argsort(by_abundance)]
    columns = []
    for members in sets:
        rng = np.random.default_rng(seed)
        controls = np.unique(
            np.concatenate([rng.permutation(bins[b])[:_CONTROLS] for b in bin_of[members]])
        )
        weights = np.zeros(genes, np.float32)
        weights[members] += 1 / len(members)
        weights[controls] -= 1 / len(controls)
        columns.append(expression @ weights)
    return np.array(columns, np.float64).reshape(-1, expression.shape[0]).T


def cycle_genes(genes: pd.Index) -> dict[str, np.ndarray]:
    """The positions of each phase's genes, human or mouse."""
    found = {
        phase: np.flatnonzero(genes.str.upper().isin(names)) for phase, names in CYCLE_GENES.items()
    }
    if min(map(len, found.values())) < _ENOUGH_CYCLE_GENES:
        raise InputError(
            f"the data have {len(found['S'])} S-phase and {len(found['G2M'])} G2/M genes, and the cell "
            f"cycle needs {_ENOUGH_CYCLE_GENES} of each. Supply all genes, by human or mouse symbols, "
            "or turn the cell cycle off."
        )
    return found


def cycle_phases(expression: sparse.csr_matrix, genes: pd.Index, seed: int) -> pd.DataFrame:
    """`S_score`, `G2M_score` and `phase`: that of the higher score, or G1 if both are negative."""
    s, g2m = control_scores(expression, cycle_genes(genes).values(), seed).T
    phase = np.where(np.maximum(s, g2m) <= 0, "G1", np.where(s > g2m, "S", "G2M"))
    return pd.DataFrame(
        {"S_score": s, "G2M_score": g2m, "phase": pd.Categorical(phase, ["G1", "S", "G2M"])}
    )
