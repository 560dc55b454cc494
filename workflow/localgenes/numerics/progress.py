"""Progress of long work: a bar for a person who is watching, log lines otherwise."""

import logging
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

from tqdm.auto import tqdm

log = logging.getLogger(__name__)
Item = TypeVar("Item")
_SECONDS_BETWEEN_LINES = 10


def duration(seconds: float) -> str:
    """A time span in the unit that suits it."""
    if seconds < 120:
        return f"{seconds:.0f} s" if seconds >= 10 else f"{seconds:.1f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def tracked(items: Iterable[Item], sizes: Sequence[int], unit: str) -> Iterator[Item]:
    """Yield `items`, each of which finishes `sizes[i]` units of work."""
    whole, done = sum(sizes), 0
    started = reported = time.monotonic()
    hidden = not (sys.stderr.isatty() or "ipykernel" in sys.modules)
    with tqdm(total=whole, unit=f" {unit}", delay=2, leave=False, disable=hidden) as bar:
        for item, size in zip(items, sizes, strict=True):
            done += size
            bar.update(size)
            if (now := time.monotonic()) - reported > _SECONDS_BETWEEN_LINES:
                left = duration((now - started) * (whole - done) / done)
                log.info(f"{done:,} of {whole:,} {unit} done, about {left} left")
                reported = now
            yield item
    log.info(f"{done:,} of {whole:,} {unit} done in {duration(time.monotonic() - started)}")
