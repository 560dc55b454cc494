"""Threads that never change a result.

Work is cut into pieces that depend on the data alone, and the pieces are combined in
order. BLAS stays on one thread inside each piece, because its own threading changes the
order of sums.
"""

import functools
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import ParamSpec, TypeVar

from threadpoolctl import threadpool_limits

from localgenes.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")
Arguments = ParamSpec("Arguments")


def thread_count(threads: int | None) -> int:
    """`threads`, or by default every core that this process may use."""
    if threads is None:
        return (
            len(os.sched_getaffinity(0))
            if hasattr(os, "sched_getaffinity")
            else os.cpu_count() or 1
        )
    if threads < 1:
        raise InputError(f"threads is {threads}. Give 1 or more, or None for all cores.")
    return threads


def threads_each(threads: int | None, tasks: int) -> int:
    """The threads that each of `tasks` may use while they run side by side."""
    return max(thread_count(threads) // max(tasks, 1), 1)


def spans(length: int, size: int) -> list[slice]:
    """Consecutive slices of at most `size` items that cover `length` items."""
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


def in_threads(
    work: Callable[[Item], Result], items: Iterable[Item], threads: int | None, *, ahead: int = 3
) -> Iterator[Result]:
    """Yield `work(item)` for each item, in order. Leaving early cancels what has not begun.

    Results wait for their turn in memory, so only `ahead` per thread are started early.
    Raise it where they are small and their costs uneven.
    """
    count = thread_count(threads)
    if count == 1:
        yield from map(work, items)
        return
    with ThreadPoolExecutor(count) as pool:
        started: deque[Future[Result]] = deque()
        try:
            for item in items:
                started.append(pool.submit(work, item))
                if len(started) > ahead * count:
                    yield started.popleft().result()
            while started:
                yield started.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)


def for_each(work: Callable[[Item], object], items: Iterable[Item], threads: int | None) -> None:
    """Run `work` on each item, for what it writes."""
    for _ in in_threads(work, items, threads, ahead=64):
        pass


def serial_blas(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Hold BLAS to one thread while `function` runs."""

    @functools.wraps(function)
    def limited(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        import scipy.linalg  # noqa: F401  (SciPy has its own BLAS, which must be loaded to be limited)

        with threadpool_limits(1):
            return function(*args, **kwargs)

    return limited
