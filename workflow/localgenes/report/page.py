"""The report as one HTML file that needs nothing else."""

import base64
import io
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import pandas as pd
import yaml
from PIL import Image

from localgenes.numerics.threads import in_threads
from localgenes.report.findings import describe_direction, describe_sample, findings
from localgenes.report.methods import Methods
from localgenes.report.results import Results

_SCREEN_SCALE = 0.6
_MOST_PIXELS = 1_600_000
_LONGEST_SIDE = 16_000  # WebP's limit is 16,383


def _compressed(path: Path) -> dict[str, Any]:
    with Image.open(path) as stored:
        picture, width = stored.convert("RGB"), stored.width
    scale = min(
        (_MOST_PIXELS / (picture.width * picture.height)) ** 0.5, _LONGEST_SIDE / max(picture.size)
    )
    picture.thumbnail((picture.width * scale, picture.height * scale))
    picture.save(buffer := io.BytesIO(), "webp", quality=78, method=2)
    return {
        "data": base64.b64encode(buffer.getvalue()).decode(),
        "width": round(width * _SCREEN_SCALE),
    }


def _shown(value: Any) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return str(value)


def _heading(column: str) -> str:
    # A sample's name in a heading stays as it was written.
    return column if column.startswith("share:") else column.removeprefix("n_").replace("_", " ")


def render(run: Results, template: Path, captions: list[Path], threads: int | None = None) -> str:
    """The page, with its figures, styles and table script inside it. All names are escaped."""
    drawn = sorted(path for path in run.files if path.suffix == ".png")
    pictures = dict(zip(drawn, in_threads(_compressed, drawn, threads), strict=True))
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
        findings=findings(run),
        methods=Methods(run),
        settings=yaml.safe_dump(
            run.config.model_dump(exclude={"benchmark"}), sort_keys=False, allow_unicode=True
        ),
        captions={path.stem: path.read_text(encoding="utf-8") for path in captions},
        image=lambda folder, name: pictures.get(folder / "figures" / f"{name}.png"),
        describe_direction=describe_direction,
        describe_sample=describe_sample,
        shown=_shown,
        heading=_heading,
        table_style=(tables / "dt_bundle.css").read_text(encoding="utf-8"),
        table_script=base64.b64encode((tables / "dt_bundle.js").read_bytes()).decode(),
    )
