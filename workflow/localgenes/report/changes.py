"""The programs and their changes, in words."""

import pandas as pd

from localgenes.programs.tables import ALL_CELLS, is_faint

_MOST_TYPES = 6


def _fold(log2: float) -> str:
    fold = 2 ** abs(log2)
    return f"{fold:.0f}" if fold >= 9.95 else f"{fold:.2f}" if fold < 1.5 else f"{fold:.1f}"


def _percent(share: float) -> str:
    return f"{max(share, 0):.1%}" if share < 0.1 else f"{min(share, 1):.0%}"


def _verb(effect: float) -> str:
    return "rises" if effect > 0 else "falls"


def _in_all_cells(test: pd.Series) -> str:
    verb = _verb(test["effect"])
    if test["measure"] == "level":
        change = f"its level {verb} {_fold(test['compared'] - test['reference'])}-fold"
    elif test["measure"] == "share":
        ends = _percent(test["reference"]), _percent(test["compared"])
        change = f"its share of active cells {verb} from {ends[0]} to {ends[1]}"
    else:
        change = f"the co-localization of its genes {verb}"
    return change if pd.isna(test["q_value"]) else f"{change} (q = {test['q_value']:.1g})"


def _within_types(tests: pd.DataFrame) -> list[str]:
    levels, sentences = tests[tests["measure"] == "level"], []
    for verb, own in levels.groupby(levels["effect"].map(_verb)):
        folds = (own["compared"] - own["reference"]).set_axis(own["cells"]).abs()
        folds = folds.sort_values(ascending=False)
        named = [f"{cells} ({_fold(fold)}-fold)" for cells, fold in folds.head(_MOST_TYPES).items()]
        more = f" and {len(folds) - len(named)} more" if len(folds) > len(named) else ""
        sentences.append(f"Its level {verb} within {', '.join(named)}{more}.")
    others = tests[~tests["cells"].isin(levels["cells"])].drop_duplicates("cells")
    return sentences + [
        f"Within {test['cells']}, {_in_all_cells(test)}."
        for _, test in others.head(_MOST_TYPES - min(len(levels), _MOST_TYPES)).iterrows()
    ]


def describe_program(tests: pd.DataFrame) -> str:
    """One program's changes, from those of its rows that are to be told."""
    in_all = tests["cells"] == ALL_CELLS
    overall = tests[in_all].sort_values("measure", key=lambda name: name == "colocalization")
    clauses = [_in_all_cells(test) for _, test in overall.iterrows()]
    sentences = [f"In all cells, {'; '.join(clauses)}."] if clauses else []
    sentences += _within_types(tests[~in_all])
    return f"Program {tests['program'].iloc[0]}, {tests['name'].iloc[0]}. {' '.join(sentences)}"


def told_changes(changes: pd.DataFrame) -> list[pd.DataFrame]:
    """Each program's significant rows, surest first; without replicates, its level in all cells."""
    if changes["p_value"].notna().any():
        told = changes[changes["significant"].astype(bool) & ~is_faint(changes)]
    else:
        told = changes[(changes["cells"] == ALL_CELLS) & (changes["measure"] == "level")]
        told = told.sort_values("effect", key=abs, ascending=False)
    return [own for _, own in told.groupby("program", sort=False)]
