"""The commented config and the sample sheet that a new project starts from."""

import csv
import io
import json
import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path

from localgenes.errors import InputError
from localgenes.project.config import Config
from localgenes.settings import Settings, section_of

_HEAD = """\
# Run with:  localgenes run --cores 8 --configfile config.yaml
# Relative paths, here and in the sample sheet, start at the folder that you run in.
samples: samples.tsv
results: results

# Compare values of the sheet's `condition` column, each with the last. Their samples are the replicates.
# `adjust` and `trait` name columns that you add to the sheet, and `by` names one of the cells.
# contrasts:
#   treated_vs_control:
#     conditions: [treated, control]
#     subset: monocytes
#   course: {conditions: [day7, day3, day0], adjust: [batch], by: cell_type}
#   ageing: {trait: age, adjust: [sex]}

# Named sets of cells, for a contrast's `subset` or the sheet's `subset` column.
# subsets:
#   monocytes: {column: cell_type, values: [CD14 Mono, CD16 Mono]}
#   dermis: {gene: Dkk2, above: 0}

# The rest are the defaults. Remove a setting's "# " to change it.
"""
_WRITTEN_ABOVE = {"samples", "results", "overwrite", "contrasts", "subsets", "benchmark"}
_GENERIC_NAMES = (
    "outs",
    "matrix",
    "filtered_feature_bc_matrix",
    "filtered_gene_bc_matrices",
    "GRCh38",
    "hg19",
    "mm10",
    "DGE_filtered",
    "alevin",
    "counts_filtered",
    "counts_unfiltered",
    "cell_by_gene",
    "cell_feature_matrix",
)


def _commented(settings: type[Settings], indent: str = "") -> Iterator[str]:
    for name, field in settings.model_fields.items():
        if not indent and name in _WRITTEN_ABOVE:
            continue
        if (section := section_of(field.annotation)) is not None and field.default_factory:
            yield from ("", f"{name}:", *_commented(section, "  "))
        else:
            meaning = " ".join((field.description or "").split())
            yield textwrap.fill(
                meaning, 100, initial_indent=f"{indent}## ", subsequent_indent=f"{indent}## "
            )
            yield f"{indent}# {name}: {json.dumps(field.default)}"


def config_template() -> str:
    """A config that explains itself, with every setting at its default."""
    return _HEAD + "\n".join(_commented(Config)) + "\n"


def name_of(path: Path) -> str:
    """A sample's name from its file, or from the nearest folder that is not one of Cell Ranger's."""
    parts = path.absolute().parts[:0:-1]
    names = (
        part.removesuffix(".zarr") if k or path.is_dir() else Path(part.removesuffix(".gz")).stem
        for k, part in enumerate(parts)
    )
    return next((name for name in names if name not in _GENERIC_NAMES), "sample")


def samples_within(path: Path, split_by: str, columns: dict[str, str]) -> list[dict[str, str]]:
    """A row for each sample of a file that holds many. `columns` maps the sheet's to the file's."""
    from localgenes.io.read import read
    from localgenes.preprocessing.cells import labels_of

    obs = read(path).obs
    samples, rows = labels_of(obs, split_by), []
    if unlabelled := samples.isna().sum():
        print(
            f"{path}: {unlabelled:,} of {len(obs):,} cells have no '{split_by}', and are left out."
        )
    others = {name: labels_of(obs, column) for name, column in columns.items()}
    for sample in sorted(samples.dropna().unique()):
        rows.append({"sample": sample, "path": str(path), "split_by": split_by})
        for name, labels in others.items():
            values = labels[(samples == sample).to_numpy()].dropna().unique()
            if len(values) > 1:
                raise InputError(
                    f"sample '{sample}' has {len(values)} values in '{columns[name]}'. Split by a "
                    "finer column."
                )
            rows[-1][name] = "".join(values)
    return rows


def sheet_text(rows: Sequence[dict[str, str]]) -> str:
    """The rows as a sample sheet, with room for each one's condition and donor."""
    columns = dict.fromkeys(
        ["sample", "path", "condition", "donor", *(name for row in rows for name in row)]
    )
    writer = csv.DictWriter(
        text := io.StringIO(), list(columns), delimiter="\t", lineterminator="\n"
    )
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()
