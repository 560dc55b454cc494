"""The tests of both conditions' modules, as tables."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from localgenes.differential.condition import Condition
from localgenes.differential.confirmation.crossfit import Confirmation, weighted_q_values
from localgenes.differential.confirmation.donors import ACCEPTED, Donors
from localgenes.numerics.multiple_testing import SIGNIFICANT

KEYS = ["side", "module"]
TEST_COLUMNS = {
    "colocalization": float,
    "colocalization_other": float,
    "effect": float,
    "p_value": float,
    "weight": float,
    "q_value": float,
    "significant": bool,
    "replication": str,
    "supporting_units": int,
    "units": int,
    "sample_p_value": float,
    "sample_q_value": float,
    "least_sample_p_value": float,
    "found_in_folds": float,
}
SUPPORT_COLUMNS = [*KEYS, "condition", "sample", "colocalization", "supports"]


def module_row(module: Confirmation, donors: Donors) -> dict[str, object]:
    """A module's columns before any correction for their number."""
    own, other = (pd.Series(values).mean() for values in module.evidence)
    return {
        "colocalization": own,
        "colocalization_other": other,
        "effect": own - other,
        "p_value": module.p_value,
        "weight": module.share,
        "q_value": 1.0,
        "significant": False,
        "replication": donors.verdict(module),
        "supporting_units": len(donors.supporting(module)),
        "units": len(donors.judged[0]),
        "sample_p_value": donors.p_value(module),
        "sample_q_value": 1.0 if donors.testable else np.nan,
        "least_sample_p_value": donors.least_permutation_p,
        "found_in_folds": module.found / module.folds,
    }


def _corrected(table: pd.DataFrame) -> pd.DataFrame:
    """Both directions are one family, so the error rate is the contrast's."""
    shares = table["weight"].to_numpy(float)
    for p_value, q_value in (("p_value", "q_value"), ("sample_p_value", "sample_q_value")):
        table[q_value] = weighted_q_values(table[p_value].to_numpy(float), shares)
    holds = table["q_value"] < SIGNIFICANT
    across_donors = holds & (table["sample_q_value"] < SIGNIFICANT)
    verdict = table["replication"].mask(
        across_donors & (table["replication"] == "consistent"), "replicated"
    )
    return table.assign(
        weight=shares * len(table), replication=verdict, significant=holds & verdict.isin(ACCEPTED)
    )


def tabulated(
    conditions: Sequence[Condition], modules: Sequence[Sequence[Confirmation]]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row for each module, and one for each module and sample."""
    rows, by_sample = [], []
    for side, step in enumerate((1, -1)):
        donors = Donors(conditions[::step])
        for number, module in enumerate(modules[side]):
            rows.append({"side": side, "module": number} | module_row(module, donors))
            supporting = donors.supporting(module), ()
            for own, values, among in zip(
                conditions[::step], module.evidence, supporting, strict=True
            ):
                means = pd.Series(values).groupby([own.samples, own.units]).mean()
                by_sample += [
                    (side, number, own.name, sample, mean, unit in among)
                    for (sample, unit), mean in means.items()
                ]
    table = pd.DataFrame(rows, columns=[*KEYS, *TEST_COLUMNS])
    return _corrected(table), pd.DataFrame(by_sample, columns=SUPPORT_COLUMNS)
