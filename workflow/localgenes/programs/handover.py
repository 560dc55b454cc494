"""A study's cells with their programs, for Scanpy and Seurat."""

import pandas as pd
from anndata import AnnData

from localgenes.preprocessing.cells import BARCODE_COLUMN
from localgenes.programs.annotate import annotate
from localgenes.programs.find import Programs


def add_programs(
    study: AnnData, programs: Programs, sheet: pd.DataFrame, layout: pd.DataFrame
) -> pd.DataFrame:
    """Write the programs and the sheet's columns into `study`, and return the table of its cells."""
    index, samples = programs.activity.index, programs.cells["sample"]
    known = sheet.drop(columns="barcode", errors="ignore").reindex(samples).set_axis(index)
    known.insert(0, "sample", samples.to_numpy())
    known = known.astype("category")
    for name in known.columns.difference(["sample", "condition", "donor"]):
        numbers = pd.to_numeric(known[name].astype(object), errors="coerce")
        if numbers.notna().equals(known[name].notna()):
            known[name] = numbers
    activity = programs.activity.add_prefix("program_")
    # A column of the files' own keeps its name and its values.
    added = known.rename(columns=lambda name: f"sheet_{name}" if name in study.obs else name)
    study.obs = study.obs.assign(**added)
    annotate(study, programs=programs)
    study.obsm["X_layout"] = layout.to_numpy()
    known.insert(1, "barcode", study.obs[BARCODE_COLUMN].to_numpy())
    return pd.concat([known, activity, layout], axis=1)
