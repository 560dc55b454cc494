"""Kinds of genes that often differ for technical reasons."""

import pandas as pd

# For each flag: the genes, and the share of a module that they must make up.
_TECHNICAL = {
    "mitochondrial": (r"MT-.+|MTRNR2L\d+", 0.3),
    "ribosomal": (r"RP[LS]\d+[ALXY]?\d?|RPLP\d|RPSA", 0.3),
    "sex": ("XIST|TSIX|DDX3Y|EIF1AY|EIF2S3Y|KDM5D|NLGN4Y|PRKY|RPS4Y[12]|TXLNGY|USP9Y|UTY|ZFY", 0.2),
}


def technical_flags(genes: pd.Index) -> str:
    """Which kinds of genes that often differ for technical reasons make up much of a module."""
    names = genes.str.upper()
    return ", ".join(
        flag
        for flag, (pattern, share) in _TECHNICAL.items()
        if names.str.fullmatch(pattern).mean() >= share
    )
