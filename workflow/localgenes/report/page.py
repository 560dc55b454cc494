"""The report as one HTML file that needs nothing else."""

import base64
import datetime
import gzip
import io
import json
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import yaml
from PIL import Image

from localgenes.errors import number_of
from localgenes.numerics.threads import in_threads
from localgenes.plotting.style import NOTICE, condition_colors
from localgenes.report.cautions import cautions
from localgenes.report.cells import Maps
from localgenes.report.changes import describe_changes
from localgenes.report.entries import (
    TEST_COLUMNS,
    Catalogue,
    Entry,
    direction_entries,
    program_entries,
)
from localgenes.report.findings import describe_direction, describe_sample, describe_study
from localgenes.report.genes import GeneIndex
from localgenes.report.methods import Methods
from localgenes.report.results import Results
from localgenes.report.tables import table_of
from localgenes.report.words import genes_in_name

# The page draws what these figures show itself, for every program and gene.
_AS_MAPS = (
    "levels",
    "top_genes",
    "side_by_side",
    "support",
    "across_cells",
)
_SCREEN_SCALE = 0.6
_MOST_PIXELS = 1_600_000
_LONGEST_SIDE = 16_000  # WebP's limit is 16,383


def _compressed(path: Path) -> dict[str, Any]:
    with Image.open(path) as stored:
        if notice := stored.info.get(NOTICE):
            return {"notice": notice}
        picture, width = stored.convert("RGB"), stored.width
    scale = min(
        (_MOST_PIXELS / (picture.width * picture.height)) ** 0.5, _LONGEST_SIDE / max(picture.size)
    )
    picture.thumbnail((picture.width * scale, picture.height * scale))
    picture.save(buffer := io.BytesIO(), "webp", quality=78, method=2)
    return {
        "notice": None,
        "data": base64.b64encode(buffer.getvalue()).decode(),
        "width": round(width * _SCREEN_SCALE),
    }


def _packed(data: Any) -> str:
    """Data for the page's script. In base64, no name can end the element that holds it."""
    text = data if isinstance(data, bytes) else json.dumps(data, separators=(",", ":")).encode()
    return base64.b64encode(gzip.compress(text, 6, mtime=0)).decode()


def _entries_and_genes(run: Results, maps: Maps) -> tuple[dict[str, list[Entry]], GeneIndex]:
    """The entries of each section. Each set of cells' expression is read once."""
    genes, study = GeneIndex(run), None
    for cells in maps.with_genes:
        genes.add_maps(cells, adata := cells.expression())
        study = adata if cells is maps.study else None
    entries = {"programs": program_entries(run, maps.study)} if maps.study else {}
    for pair in run.contrasts:
        for side, other in (pair.directions, pair.directions[::-1]):
            entries[side.anchor] = direction_entries(run, side, other, maps, pair.name)
    if run.samples:
        catalogue = Catalogue(run, maps, study)
        entries |= {sample.anchor: catalogue.module_entries(sample) for sample in run.samples}
        entries["signatures"] = catalogue.signature_entries()
    return entries, genes


def _tables(run: Results) -> dict[str, dict]:
    checks = run.checks.join(run.sheet.filter(["donor"])).reset_index()
    shown = "sample condition donor matrix cells usable_cells genes median_counts median_genes"
    tables = {"quality": table_of(checks.filter(shown.split()), cells="cells")}
    for own in run.changes:
        tests = own.changes.assign(program=own.changes["name"].map(genes_in_name))
        tables[own.anchor] = table_of(tests[["program", *TEST_COLUMNS.split()]])
    return tables


def render(
    run: Results,
    conditions: list[str],
    template: Path,
    captions: list[Path],
    threads: int | None = None,
) -> str:
    """The page, with its data, figures, styles and scripts inside it. All names are escaped."""
    # One overview of maps is enough: that of the programs, or else those of the samples' modules.
    unshown = (*_AS_MAPS, "programs" if run.programs is None else "activity")
    drawn = [
        path for path in sorted(run.files) if path.suffix == ".png" and path.stem not in unshown
    ]
    pictures = dict(zip(drawn, in_threads(_compressed, drawn, threads), strict=True))
    maps = Maps(run)
    entries, genes = _entries_and_genes(run, maps)
    data = {
        "core": {
            "tiles": maps.described(),
            "colors": condition_colors(conditions),
            "tables": _tables(run),
        },
        "genes": genes.described(),
        **{f"entries-{section}": own for section, own in entries.items()},
        **{f"maps-{k}": block for k, block in enumerate(genes.map_blocks())},
    }
    tables = files("itables") / "html"
    pages = jinja2.Environment(
        loader=jinja2.FileSystemLoader(template.parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return pages.get_template(template.name).render(
        run=run,
        title=run.config.title
        or (run.checks.index[0] if len(run.checks) == 1 else Path.cwd().name),
        date=f"{(today := datetime.date.today()).day} {today:%B %Y}",
        entries=entries,
        data=dict(zip(data, in_threads(_packed, data.values(), threads), strict=True)),
        cautions=cautions(run),
        methods=Methods(run),
        settings=yaml.safe_dump(
            run.config.model_dump(exclude={"benchmark", "overwrite"}),
            sort_keys=False,
            allow_unicode=True,
        ),
        captions={path.stem: path.read_text(encoding="utf-8") for path in captions},
        image=lambda folder, name: pictures.get(folder / "figures" / f"{name}.png"),
        number_of=number_of,
        describe_changes=describe_changes,
        describe_direction=describe_direction,
        describe_sample=describe_sample,
        describe_study=describe_study,
        table_style=(tables / "dt_bundle.css").read_text(encoding="utf-8"),
        table_script=base64.b64encode((tables / "dt_bundle.js").read_bytes()).decode(),
    )
