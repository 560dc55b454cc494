"""The `localgenes` command: a thin layer over Snakemake."""

import argparse
import json
import os
import sys
from pathlib import Path

from localgenes import __version__
from localgenes.console import run_quietly
from localgenes.errors import InputError
from localgenes.project.config_files import read_config_files
from localgenes.project.contents import STATE, digest_of, write_whole

_INSTALLED = Path(__file__).parent / "_workflow"
ROOT = _INSTALLED if _INSTALLED.is_dir() else Path(__file__).resolve().parents[2]
_CONFIG, _SHEET = Path("config.yaml"), Path("samples.tsv")
_EXAMPLES = """\
examples:
  localgenes run sample.h5ad --cores 2
  localgenes init a.h5ad b.rds c/outs
  localgenes check --configfile config.yaml
  localgenes run --cores 32 --configfile config.yaml
  localgenes run --configfile config.yaml --profile slurm
"""


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="localgenes",
        description="Find a study's gene programs and how they change, each sample's markers and\n"
        "modules (LMD), and modules that co-localize in one condition only (DiCoLo).",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"localgenes {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def add(name: str, purpose: str, more: str = "") -> argparse.ArgumentParser:
        command = commands.add_parser(
            name, help=purpose, description=f"{purpose.capitalize()}. {more}", allow_abbrev=False
        )
        command.add_argument(
            "inputs", nargs="*", metavar="FILE", help="files or 10x folders, each a sample"
        )
        if name != "init":
            command.add_argument(
                "--configfile", nargs="+", help="default: config.yaml, if no FILE is given"
            )
        return command

    passed_on = "From the first flag not listed here, all arguments go to Snakemake."
    run = add(
        "run",
        "analyse samples, and write results/report.html",
        f"With --configfile, FILE is a Snakemake target. {passed_on}",
    )
    prepare = add(
        "prepare",
        "download gene sets, so that no later job needs the network",
        f"With --sdm conda, also build the environment. {passed_on}",
    )
    for command in (run, prepare):
        command.add_argument("--cores", "-c", help="default: all")
        command.add_argument(
            "--profile", help="`slurm` for the bundled profile, or any of Snakemake's"
        )
        command.add_argument(
            "--show-snakemake",
            action="store_true",
            help="show Snakemake's own output, in place of the progress bar",
        )
    add("check", "read every input, and report all problems without running anything")
    init = add("init", "write a commented config.yaml and a samples.tsv")
    init.add_argument(
        "--split-by",
        metavar="COLUMN",
        help="each FILE holds many samples, told apart by this column",
    )
    for name in ("condition", "donor"):
        init.add_argument(
            f"--{name}",
            metavar="COLUMN",
            help=f"with --split-by: the column of each sample's {name}",
        )
    return parser


def _parse(arguments: list[str]) -> tuple[argparse.Namespace, list[str]]:
    """Our options, and Snakemake's. An unknown flag's values must not be taken for files."""
    parser = _parser()
    if arguments[:1] not in (["run"], ["prepare"]):
        return parser.parse_args(arguments), []
    ours, theirs = arguments[:1], arguments[:0]
    target = ours
    for argument in arguments[1:]:
        if argument.startswith("-"):
            known = argument.partition("=")[0] in (
                "--configfile",
                "--cores",
                "--profile",
                "--show-snakemake",
                "-h",
                "--help",
            )
            target = ours if known or argument[:2] == "-c" else theirs
        target.append(argument)
    options, strays = parser.parse_known_args(ours)
    options.inputs += strays
    return options, theirs


def _rows(inputs: list[str]) -> list[dict[str, str]]:
    from localgenes.project.templates import name_of

    for path in inputs:
        if not Path(path).exists():
            raise InputError(f"there is no file {Path(path).absolute()}. Check the path.")
    return [{"sample": name_of(Path(path)), "path": path} for path in inputs]


def _config_for(inputs: list[str], folder: Path) -> list[str]:
    """A config for files that were named on the command line, in a folder of its own."""
    from localgenes.project.templates import sheet_text

    sheet = sheet_text(_rows(inputs))
    folder /= digest_of(sheet)
    write_whole(folder / _SHEET, sheet)
    write_whole(folder / _CONFIG, f"samples: {json.dumps(str(folder / _SHEET))}\n")
    return [str(folder / _CONFIG)]


def _default_config() -> list[str]:
    if not _CONFIG.exists():
        raise InputError(
            "there is nothing to analyse. Give a FILE or --configfile, or start with `localgenes init`."
        )
    return [str(_CONFIG)]


def _init(options: argparse.Namespace) -> None:
    from localgenes.project.templates import config_template, samples_within, sheet_text

    if existing := [str(path) for path in (_CONFIG, _SHEET) if path.exists()]:
        raise InputError(
            f"{' and '.join(existing)} would be overwritten. Move them, or use another folder."
        )
    rows = _rows(options.inputs) or [{"sample": "example", "path": "example.h5ad"}]
    columns = {
        name: column for name in ("condition", "donor") if (column := getattr(options, name))
    }
    if options.split_by:
        rows = [
            row
            for file in rows
            for row in samples_within(Path(file["path"]), options.split_by, columns)
        ]
    elif columns:
        raise InputError(
            "--condition and --donor need --split-by. Otherwise, fill in the sheet yourself."
        )
    write_whole(_SHEET, sheet_text(rows))
    write_whole(_CONFIG, config_template())
    print(
        f"Wrote {_SHEET} with {len(rows)} sample(s), and {_CONFIG}. Edit them, then run `localgenes check`."
    )


def _check(options: argparse.Namespace) -> None:
    from tempfile import TemporaryDirectory

    from localgenes.project.check import check_project
    from localgenes.project.plan import survey_project

    with TemporaryDirectory() as folder:
        config = read_config_files(
            options.configfile or ([] if options.inputs else _default_config())
        )
        if options.inputs:
            config |= read_config_files(_config_for(options.inputs, Path(folder)))
        project, problems = survey_project(config)
    findings = check_project(project.with_existing_files())
    print(findings.summary(), end="\n\n")
    if problems := problems + findings.problems:
        raise InputError("\n- ".join([f"{len(problems)} problem(s):", *problems]))
    print("No problems found.")


def _snakemake(options: argparse.Namespace, passed_on: list[str]) -> None:
    targets = options.inputs if options.configfile else []
    if options.inputs and not options.configfile:
        options.configfile = _config_for(options.inputs, STATE / "named")
    configfiles = options.configfile or _default_config()
    if not {"-d", "--directory"} & set(passed_on):
        read_config_files(configfiles)  # Snakemake's own message on broken YAML does not say where
    if options.command == "prepare":
        targets = ["prepare"]
    command = [
        sys.executable,
        "-m",
        "snakemake",
        *targets,
        "--snakefile",
        str(ROOT / "Snakefile"),
        "--configfile",
        *configfiles,
    ]
    if options.profile:
        command += [
            "--profile",
            str(ROOT / "workflow/profiles/slurm")
            if options.profile == "slurm"
            else options.profile,
        ]
    if options.cores or not options.profile:
        command += ["--cores", options.cores or "all"]
    if options.show_snakemake:
        os.execv(sys.executable, [*command, *passed_on])
    elif status := run_quietly([*command, *passed_on], shows_findings=not targets):
        sys.exit(status)


def main(arguments: list[str] | None = None) -> None:
    """Run the command line."""
    options, passed_on = _parse(sys.argv[1:] if arguments is None else arguments)
    try:
        if options.command == "init":
            _init(options)
        elif options.command == "check":
            _check(options)
        else:
            _snakemake(options, passed_on)
    except InputError as error:
        sys.exit(f"localgenes: {error}")
