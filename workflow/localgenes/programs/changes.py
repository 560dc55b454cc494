"""Which programs change between samples, in which cells, and by how much."""

import logging
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from localgenes.design.model import FEWEST_CELLS, Design, Units
from localgenes.design.moderated import fit_effects
from localgenes.design.sheet import by_sample, contrast_design
from localgenes.errors import InputError, suggestion
from localgenes.numerics.multiple_testing import SIGNIFICANT, benjamini_hochberg
from localgenes.numerics.threads import serial_blas
from localgenes.preprocessing.cells import as_label, labels_of
from localgenes.programs.find import Programs, in_all_and_by_type
from localgenes.programs.readings import MEASURES
from localgenes.programs.tables import ALL_CELLS, FAINT, UNTESTED

log = logging.getLogger(__name__)
_COLUMNS = (
    "program name comparison measure cells effect low high p_value q_value significant "
    "reference compared n_samples donors agreeing_donors note"
)
# A program belongs to a type that has it on in this share of its cells, or half as often as all do.
_COMMON_IN_A_TYPE = 0.05
_FEWEST_ACTIVE_CELLS = 2  # expected in a small sample; fewer give no correlation and no odds
_SMALL_CORRELATION = 0.05  # larger ones vary in proportion to their size, so are fitted as logs


class _Scale(NamedTuple):
    """The scale on which a measure is fitted, and the way back."""

    forward: Callable[[np.ndarray], np.ndarray]
    back: Callable[[np.ndarray], np.ndarray]


def _scale_of(measure: str, units: Units) -> _Scale:
    if measure == "level":
        return _Scale(np.asarray, np.asarray)
    if measure == "share":
        # Log odds, with one cell of a small sample added to both sides, the same for every sample.
        pad = np.mean(1 / units.cells)
        return _Scale(
            lambda share: special.logit((share + pad) / (1 + 2 * pad)),
            lambda odds: np.clip(special.expit(odds) * (1 + 2 * pad) - pad, 0, 1),
        )
    return _Scale(
        lambda r: np.arcsinh(r / _SMALL_CORRELATION),
        lambda x: np.clip(_SMALL_CORRELATION * np.sinh(x), -1, 1),
    )


def _test_measure(
    design: Design, units: Units, measure: str, values: np.ndarray
) -> dict[str, np.ndarray]:
    """The columns of the table for one measure of some programs, each comparisons by programs."""
    scale = _scale_of(measure, units)
    fit = fit_effects(units, scale.forward(values))
    middle = fit.base + fit.estimate / 2

    def natural(change: np.ndarray) -> np.ndarray:
        return (scale.back(middle + change / 2) - scale.back(middle - change / 2)) / design.span

    donors, agreeing = design.agreement(units, values, fit.estimate)
    return {
        "donors": donors,
        "agreeing_donors": agreeing,
        "effect": natural(fit.estimate),
        "low": natural(fit.low),
        "high": natural(fit.high),
        "p_value": fit.p_value,
        "reference": np.broadcast_to(scale.back(fit.base), fit.estimate.shape),
        "compared": scale.back(fit.base + fit.estimate),
    }


def _tests(design: Design, measured: pd.DataFrame, programs: pd.Index) -> Iterator[pd.DataFrame]:
    """`measured` has each `row` of the design, group of `cells` and program."""
    overall = None
    for cells, own in measured.groupby("cells", sort=False):
        own = own[own["n_cells"] >= FEWEST_CELLS]
        if own.empty:
            continue
        row, column = own["row"].to_numpy(), programs.get_indexer(own["program"])
        sizes = np.zeros(len(design.values))
        values = np.zeros((len(sizes), len(programs), len(MEASURES)))
        sizes[row], values[row, column] = own["n_cells"], own[list(MEASURES)]
        units = design.units(sizes)
        share = (units.averages @ values[:, :, MEASURES.index("share")]).mean(axis=0)
        overall = share if overall is None else overall
        belongs = share >= np.minimum(overall / 2, _COMMON_IN_A_TYPE)
        has_active_cells = share / np.mean(1 / units.cells) >= _FEWEST_ACTIVE_CELLS
        in_all = cells == ALL_CELLS
        testable = {
            "level": np.ones(len(programs), bool),
            "share": (belongs & has_active_cells) | in_all,
            "colocalization": belongs & has_active_cells,
        }
        for k, measure in enumerate(MEASURES):
            if (tested := testable[measure]).any() and units.estimable.any():
                columns = _test_measure(design, units, measure, values[:, tested, k])
                yield pd.DataFrame(
                    {
                        "program": np.tile(programs[tested], len(design.comparisons)),
                        "comparison": np.repeat(design.comparisons, tested.sum()),
                        "measure": measure,
                        "cells": cells,
                        **{name: column.ravel() for name, column in columns.items()},
                        "n_samples": len(set(design.values.index[sizes > 0])),
                        "note": np.tile(
                            np.where(belongs, "", FAINT)[tested], len(design.comparisons)
                        ),
                    }
                )


def _measured(
    programs: Programs, design: Design, cells: pd.DataFrame, is_default: bool
) -> pd.DataFrame:
    """The programs' measures for each row of the design, all cells first."""
    keys = [name for name in ("sample", "condition") if name in cells]
    table = (
        programs.by_sample
        if is_default
        else in_all_and_by_type(programs.readings, cells[keys], cells["label"])
    )
    rows = pd.DataFrame({"sample": design.values.index, "condition": design.values.to_numpy()})
    return table.merge(rows[keys].rename_axis("row").reset_index(), on=keys)


def _chosen(programs: Programs, cells: Any) -> np.ndarray:
    names = programs.obs.index
    if isinstance(cells, pd.Series) and names.isin(cells.index).all():
        cells = cells[names]
    chosen = np.asarray(cells)
    if chosen.dtype != bool or chosen.shape != names.shape or not chosen.any():
        raise InputError(
            f"`cells` must be True or False for each of the {len(names):,} cells, and True for some."
        )
    return chosen


@serial_blas
def program_changes(
    programs: Programs,
    sheet: pd.DataFrame,
    variable: str,
    *,
    levels: Sequence[Any] | None = None,
    adjust: Sequence[str] | str | None = None,
    by: str | None = None,
    cells: Any = None,
) -> pd.DataFrame:
    """Test each program's `level`, `share` and `colocalization`, with the sample as the unit.

    Each measure is fitted by weighted least squares, with variances moderated across programs:

        measure[sample] = effect * variable + covariates + donor (if paired) + error

    Parameters
    ----------
    programs
        From `find_programs`.
    sheet
        A row per sample, indexed by its name. Samples that it does not list are left out. Donors,
        from its column `donor` or from `pool`, are paired where they are in several conditions.
    variable
        A column of the sheet. If the sheet lacks it, a column of the cells, whose conditions are
        then compared within each sample.
    levels
        The conditions to compare, each against the last. Without them, `variable` is a number.
    adjust
        Columns of the sheet to adjust for.
    by
        The cells' column of types to test within. By default, that of `find_programs`.
    cells
        True for each cell to use. By default, all.

    Returns
    -------
    A row per test, the surest first. `effect` is the first level less the last, or the slope, with
    its 95% interval from `low` to `high`: in log2 for `level`, and as a plain difference for the
    others. `q_value` covers the whole table. Without replicates there are effects and no tests.
    `agreeing_donors` of the `donors` change in the direction of the effect.

    References
    ----------
    Smyth (2004). Statistical Applications in Genetics and Molecular Biology. doi:10.2202/1544-6115.1027
    """
    levels = [as_label(level) for level in (() if levels is None else levels)]
    table = programs.cells.assign(**({"label": labels_of(programs.obs, by)} if by else {}))
    if variable not in sheet and levels:
        if variable not in programs.obs:
            nearest = suggestion(variable, [*map(str, sheet.columns), *programs.obs.columns])
            raise InputError(
                f"neither the sheet nor the cells have a column '{variable}'. {nearest}"
            )
        table["condition"] = labels_of(programs.obs, variable)
    if cells is not None:
        table["sample"] = table["sample"].where(_chosen(programs, cells))
        sheet = by_sample(sheet, pd.Index(programs.cells["sample"].unique()))
        sheet = sheet[sheet.index.isin(table["sample"])]
    design = contrast_design(
        sheet, table, variable, levels, [adjust] if isinstance(adjust, str) else list(adjust or ())
    )
    is_default = by is None and cells is None and "condition" not in table
    measured = _measured(programs, design, table, is_default)
    # Programs that the same samples cannot be read in are tested together, without those.
    unread = pd.Series([tuple(programs.readings.unread[own]) for own in programs.summary.index])
    parts: list[pd.DataFrame] = []
    for _, alike in programs.summary.groupby(pd.factorize(unread)[0]):
        own = measured[measured["program"].isin(alike.index)].dropna(subset="level")
        parts += _tests(design, own, alike.index)
    changes = pd.concat(parts) if parts else pd.DataFrame()
    changes = changes.reindex(columns=_COLUMNS.split()).dropna(subset="effect")
    changes = changes.astype({"donors": "Int64", "agreeing_donors": "Int64"})
    tested = changes["p_value"].notna().to_numpy()
    q_values = np.full(len(changes), np.nan)
    q_values[tested] = benjamini_hochberg(changes["p_value"].to_numpy()[tested])
    changes = changes.assign(
        name=programs.summary["name"].reindex(changes["program"]).to_numpy(),
        q_value=q_values,
        significant=q_values < SIGNIFICANT,
        note=[
            "; ".join(filter(None, [UNTESTED * (not has_test), note]))
            for has_test, note in zip(tested, changes["note"], strict=True)
        ],
    )
    log.info(f"{changes['significant'].sum()} of {tested.sum():,} tests are significant")
    return changes.sort_values("p_value", kind="stable", ignore_index=True)
