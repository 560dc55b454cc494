"""Kinds of genes that often differ for technical reasons."""

import numpy as np
import pandas as pd

from localgenes.io.vendors import MITOCHONDRIAL

# For each flag: the genes, and the share of a module that they must make up.
_TECHNICAL = {
    "mitochondrial": (rf"{MITOCHONDRIAL}|MTRNR2L\d+", 0.3),
    "ribosomal": (r"RP[LS]\d+[ALXY]?\d?|RPLP\d|RPSA", 0.3),
    "sex": ("XIST|TSIX|DDX3Y|EIF1AY|EIF2S3Y|KDM5D|NLGN4Y|PRKY|RPS4Y[12]|TXLNGY|USP9Y|UTY|ZFY", 0.2),
}


def is_ribosomal_or_mitochondrial(genes: pd.Index) -> np.ndarray:
    """By their symbols, human or mouse."""
    pattern = "|".join(_TECHNICAL[kind][0] for kind in ("ribosomal", "mitochondrial"))
    return np.asarray(genes.astype(str).str.upper().str.fullmatch(pattern), bool)


def technical_flags(genes: pd.Index) -> str:
    """Which kinds of genes that often differ for technical reasons make up much of a module."""
    names = genes.str.upper()
    return ", ".join(
        flag
        for flag, (pattern, share) in _TECHNICAL.items()
        if names.str.fullmatch(pattern).mean() >= share
    )
