"""What a run shows in the terminal: its checks, one progress bar, and its findings or its failure."""

import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import Iterable
from pathlib import Path
from typing import IO

from localgenes.project.contents import STATE

# The workflow marks what it wants shown, if this variable is set. All else is Snakemake's.
LISTENING = "LOCALGENES_CONSOLE"
SHOW, FAILURE, RESULTS = "[show] ", "[failure] ", "[results] "
_PROGRESS = re.compile(r"(\d+) of (\d+) steps \(.*\) done")
_ERROR = re.compile(
    r"localgenes cannot start|\w*(Error|Exception)\b|(snakemake|__main__\.py): error"
)
_FAILED_LOG = re.compile(r"\s+log: (.+?\.log)\b.*check log")
_MOST_LINES = 25


def is_listening() -> bool:
    """Whether this process runs under `run_quietly`."""
    return LISTENING in os.environ


def tell(mark: str, text: str, file: IO[str]) -> None:
    """From inside the workflow: put `text` on the screen, past the console's filter if there is one."""
    if is_listening():
        text = "\n".join(mark + line for line in text.split("\n"))
    elif mark == RESULTS:
        return
    print(text, file=file, flush=True)


class _Watcher:
    """Reads Snakemake's output as it comes."""

    def __init__(self) -> None:
        from tqdm import tqdm

        self.lines: list[str] = []
        self.failures: list[str] = []
        self.results: Path | None = None
        self.has_run = False
        style = "{percentage:3.0f}% |{bar}| {n} of {total} steps, {elapsed}"
        self.bar = tqdm(total=1, bar_format=style, ncols=72, delay=0.5, leave=False, disable=None)

    def read(self, line: str) -> None:
        if line.startswith(SHOW):
            self.bar.write(line.removeprefix(SHOW))
        elif line.startswith(FAILURE):
            self.failures.append(line.removeprefix(FAILURE))
        elif line.startswith(RESULTS):
            self.results = Path(line.removeprefix(RESULTS))
        elif progress := _PROGRESS.fullmatch(line):
            self.has_run = True
            done, total = map(int, progress.groups())
            # Until the checks have run, the other steps are not known.
            if total > 3:
                self.bar.total = total
                self.bar.update(done - self.bar.n)
        else:
            self.has_run |= line.startswith("Nothing to be done")
            self.lines.append(line)

    def cause(self) -> Iterable[str]:
        """Why the run failed: in a job's own words, from its log, or else in Snakemake's."""
        if self.failures:
            return self.failures
        logs = dict.fromkeys(found[1] for found in map(_FAILED_LOG.match, self.lines) if found)
        if ends := [
            (path, Path(path).read_text().splitlines()[-3:])
            for path in logs
            if os.path.exists(path)
        ]:
            return [
                line
                for path, last in ends
                for line in (f"A step failed. Its log, {path}, ends:", *last)
            ]
        errors = [at for at, line in enumerate(self.lines) if _ERROR.match(line)]
        return self.lines[errors[0] :][:_MOST_LINES] if errors else self.lines[-_MOST_LINES:]


def run_quietly(command: list[str], shows_findings: bool) -> int:
    """Run Snakemake with its output in a log, and return its exit status."""
    log_path = STATE / "logs" / f"{time.strftime('%Y-%m-%dT%H%M%S')}-{os.getpid()}.log"
    log_path.parent.mkdir(parents=True, exist_ok=True)
    watcher, environment = _Watcher(), os.environ | {LISTENING: "1"}
    with (
        log_path.open("w", buffering=1, encoding="utf-8") as log,
        subprocess.Popen(
            command, stderr=subprocess.PIPE, env=environment, encoding="utf-8", errors="replace"
        ) as snakemake,
    ):
        # Ctrl-C reaches Snakemake too, which then cleans up; a scheduler's signal may reach only us.
        signal.signal(signal.SIGINT, lambda *_: None)
        signal.signal(signal.SIGTERM, lambda *_: snakemake.terminate())
        for line in snakemake.stderr or ():
            log.write(line)
            watcher.read(line.rstrip("\n"))
    watcher.bar.close()
    if snakemake.returncode:
        print(
            *watcher.cause(),
            f"\nSnakemake's whole output is in {log_path}",
            sep="\n",
            file=sys.stderr,
        )
    elif not watcher.has_run:  # a dry run, or another question to Snakemake
        print(*watcher.lines, sep="\n", file=sys.stderr)
    elif (
        shows_findings and watcher.results and (report := watcher.results / "report.html").exists()
    ):
        print(report.with_name("findings.txt").read_text(encoding="utf-8"))
        print(f"The report is {report.absolute()}")
    else:
        print("Done.")
    return snakemake.returncode
