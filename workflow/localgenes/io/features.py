"""Names of features: which are genes, which genome they are of, and their symbols."""

import re
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd

from localgenes.errors import listing
from localgenes.io import vendors

_NAMES_TO_JUDGE_BY = 3000
_BARCODE = re.compile(r"[ACGTN]{8}")
_IDENTIFIER = re.compile(r"(\w+_)?(ENS[A-Z]*G|FBgn|WBGene|AT[1-5CM]G)\d+(\.\d+)?|\d+")
# Identifiers, large families and abundant genes: enough to recognise any list of genes.
_GENE = re.compile(
    r"(.*[:|_])?(ENS[A-Z]*G\d{6,}(\.\d+)?|FBgn\d+|WBGene\d+|AT[1-5]G\d{5}|M?RP[LS]\d+[A-Z]?|MT-\w+"
    r"|(ZNF|ZFP|TMEM|CCDC|LINC|GM|CD|KRT|CCL|CXCL|IL|SOX|IFIT)\d+[A-Z]?|SLC\d+A\d+|S100A\d+|COL\d+A\d"
    r"|HLA-\w+|\w+Rik|ACTB|GAPDH|B2M|MALAT1|LYZ2?|NKG7|GNLY|MS4A\d+|VIM|FTL1?|FTH1)",
    re.IGNORECASE,
)
_NOT_GENES = {kind: re.compile(names, re.IGNORECASE) for kind, names in vendors.NOT_GENES.items()}
_ANY_NOT_GENE = re.compile("|".join(vendors.NOT_GENES.values()), re.IGNORECASE)
Names: TypeAlias = Sequence[str] | pd.Index


def matches(pattern: str, name: object) -> bool:
    """Whether one of the patterns of `vendors` fits a name."""
    return re.fullmatch(pattern, str(name), re.IGNORECASE) is not None


def _some(names: Names) -> list[str]:
    return list(map(str, names[:: 1 + len(names) // _NAMES_TO_JUDGE_BY]))


def _share(pattern: re.Pattern, names: Names) -> float:
    some = _some(names)
    return sum(1 for name in some if pattern.fullmatch(name)) / max(len(some), 1)


def look_like_genes(names: Names) -> bool:
    """Whether enough of `names` are well-known genes."""
    some = _some(names)
    return len(set(filter(_GENE.fullmatch, some))) >= max(2, len(some) / 100)


def look_like_barcodes(names: Names) -> bool:
    """Whether most of `names` hold a run of bases."""
    some = _some(names)
    return sum(1 for name in some if _BARCODE.search(name)) > len(some) / 2


def are_transposed(cells: Names, genes: Names) -> bool:
    """Whether the names show that what is stored as cells is the genes."""
    if look_like_genes(genes) or look_like_barcodes(cells):
        return False
    return look_like_genes(cells) or look_like_barcodes(genes)


def other_features(var: pd.DataFrame) -> pd.Series:
    """What each feature that is not a gene is, by its position."""
    # Spike-ins added to a reference have the type of genes, so names count even beside types.
    kinds = {
        at: next(kind for kind, pattern in _NOT_GENES.items() if pattern.fullmatch(name))
        for at, name in enumerate(var.index.astype(str).tolist())
        if _ANY_NOT_GENE.fullmatch(name)
    }
    for column in filter(var.__contains__, vendors.TYPE_COLUMNS):
        types = set(var[column].dropna().unique()) - {"", "nan"}
        # Without 10x's type for genes, the column may hold biotypes such as lncRNA.
        others = types - {vendors.GENE_TYPE}
        if vendors.GENE_TYPE not in types:
            others = {name for name in types if matches(vendors.OTHER_TYPES, name)}
        for name in others:
            kinds |= dict.fromkeys(np.flatnonzero(var[column].isin([name])), f"of type '{name}'")
    return pd.Series(kinds, dtype=object).sort_index()


def describe_others(kinds: pd.Series, names: pd.Index) -> str:
    """A sentence on the features of `other_features`."""
    groups = (
        f"{len(own):,} {kind} ({listing(names[own.index], 2)})"
        for kind, own in kinds.groupby(kinds)
    )
    return f"Features that are not genes are left out: {'; '.join(groups)}."


def of_genome(var: pd.DataFrame, genome: str) -> tuple[np.ndarray, pd.Index]:
    """Which features are of one genome of a mixed reference, and all names without its prefix."""
    names = var.index.astype(str)
    bare = names.str.replace(rf"^{re.escape(genome)}[_-]+", "", regex=True)
    own = var["genome"].astype(str) == genome if "genome" in var else names != bare
    return np.asarray(own, bool), bare


def genomes_in(var: pd.DataFrame) -> list[str]:
    """The genomes that the features name."""
    return sorted(set(map(str, var["genome"].dropna().unique())) - {""}) if "genome" in var else []


def with_symbols(var: pd.DataFrame) -> tuple[pd.DataFrame, str | None]:
    """Name genes by symbol where the index has identifiers; also the column that had them."""
    identifiers = var.index.astype(str)
    columns = [name for name in var.columns if matches(vendors.SYMBOL_COLUMN, name)]
    if columns and _share(_IDENTIFIER, identifiers) > 0.5:
        for column in columns:
            symbols = var[column].astype(object).fillna("").astype(str).to_numpy()
            names = np.where(np.isin(symbols, ["", "nan", "NA"]), identifiers, symbols)
            if _share(_IDENTIFIER, names.tolist()) < 0.9:
                named = var.assign(gene_ids=identifiers).set_axis(pd.Index(names, dtype=object))
                return named, str(column)
    # Some pipelines join the two, as in ENSG00000010610_CD4.
    joined = re.compile(r"(ENS[A-Z]*G\d+(?:\.\d+)?)[_|: ](.+)")
    if _share(joined, identifiers) > 0.5:
        names = identifiers.str.replace(joined, r"\2", regex=True)
        identifiers = identifiers.str.replace(joined, r"\1", regex=True)
        return var.assign(gene_ids=identifiers).set_axis(names), "the names after the identifiers"
    return var, None
