"""Time localgenes beside its peers, in one run, on the same cores and the same input.

python -m localgenes.benchmark.speed lmd sample.h5ad
python -m localgenes.benchmark.speed transport sample.h5ad problem.npz
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import localgenes as lg
from localgenes.benchmark.outcome import peak_gigabytes
from localgenes.benchmark.plain import dense_lmd_profiles, pot_distances
from localgenes.differential.condition import Condition
from localgenes.differential.selection import variable_genes
from localgenes.parallel import thread_count
from localgenes.settings import DicoloSettings
from localgenes.transport.cost import cell_cost
from localgenes.transport.pairs import Transport

Result = TypeVar("Result")
_MOST_DENSE_CELLS = 6000
_TIMED_PAIRS, _PEER_PAIRS = 50_000, 3000


def timed(work: Callable[[], Result], repeats: int = 1) -> tuple[Result, float]:
    """The result of `work`, and the least wall time of `repeats` runs."""
    seconds = []
    for _ in range(repeats):
        started = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - started)
    return result, min(seconds)


def time_lmd(path: Path, threads: int) -> dict[str, float]:
    """The paper's score from a finished graph, against dense NumPy where that is feasible."""
    adata = lg.preprocess(lg.read(path), threads=threads)
    graph = lg.cell_graph(adata, threads=threads)
    markers, seconds = timed(lambda: lg.lmd(adata, graph=graph, permutations=0, threads=threads), 2)
    row = {
        "cells": adata.n_obs,
        "genes": len(markers),
        "seconds": seconds,
        "peak_gb": peak_gigabytes(),
    }
    if adata.n_obs <= _MOST_DENSE_CELLS:
        with threadpool_limits(threads):
            dense, peer = timed(lambda: dense_lmd_profiles(graph, adata[:, markers.index].X))
        error = np.abs(dense.sum(axis=1) - markers["score"]).max()
        row |= {"dense_seconds": peer, "times_faster": peer / seconds, "largest_error": error}
    return row


def _transport_problem(path: Path) -> tuple[np.ndarray, np.ndarray]:
    if path.suffix == ".npz":
        with np.load(path) as stored:
            return np.ascontiguousarray(stored["expression"]), np.ascontiguousarray(stored["cost"])
    adata, settings = lg.preprocess(lg.read(path)), DicoloSettings()
    metacell, cost = cell_cost(adata, settings)
    condition = Condition(adata, holdout=0, seed=0)
    return condition.on_metacells(variable_genes(condition, settings), metacell).toarray(), cost


def time_transport(path: Path, threads: int) -> dict[str, float]:
    """One shard of the pairs on one thread and on `threads`, against POT on a random sample of it."""
    expression, cost = _transport_problem(path)
    transport = Transport(expression, cost)
    pairs = transport.all_pairs(0, 1 + transport.genes**2 // (2 * _TIMED_PAIRS))
    sample = np.random.default_rng(0).permutation(len(pairs))[:_PEER_PAIRS]
    transport.distances(pairs[:2])
    pot_distances(expression, cost, pairs[:2])
    exact, peer = timed(lambda: pot_distances(expression, cost, pairs[sample]))
    ours, seconds = timed(lambda: transport.distances(pairs, 1))
    _, together = timed(lambda: transport.distances(pairs, threads))
    return {
        "pairs": len(pairs),
        "us_per_pair": 1e6 * seconds / len(pairs),
        "pot_us_per_pair": 1e6 * peer / len(sample),
        "times_faster": peer / len(sample) / (seconds / len(pairs)),
        "thread_gain": seconds / together,
        "largest_error": np.abs(ours[sample] / exact - 1).max(),
    }


def time_modules(path: Path, threads: int) -> dict[str, float]:
    """ALRA, distances, modules and activity for the 800 best genes, and LMD's null."""
    adata = lg.preprocess(lg.read(path), threads=threads)
    _, score_alone = timed(lambda: lg.lmd(adata, permutations=0, threads=threads), 2)
    markers, with_null = timed(lambda: lg.lmd(adata, threads=threads), 2)
    modules, finding = timed(lambda: lg.find_modules(adata, markers, top=800, threads=threads), 2)
    _, activity = timed(lambda: lg.module_activity(adata, modules, threads=threads), 2)
    return {
        "cells": adata.n_obs,
        "null_cost": with_null / score_alone,
        "modules": modules["module"].nunique(),
        "finding_seconds": finding,
        "activity_seconds": activity,
        "peak_gb": peak_gigabytes(),
    }


STAGES = {"lmd": time_lmd, "modules": time_modules, "transport": time_transport}


def main(arguments: list[str] | None = None) -> None:
    """Print a row of measurements for each input."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("stage", choices=STAGES)
    parser.add_argument(
        "inputs",
        nargs="+",
        type=Path,
        help="counts; for transport, also an .npz of `expression` and `cost`",
    )
    parser.add_argument("--threads", type=int, help="default: all cores")
    options = parser.parse_args(arguments)
    threads = thread_count(options.threads)
    rows = {path.stem: STAGES[options.stage](path, threads) for path in options.inputs}
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("input")
    print(table.to_csv(sep="\t", float_format="%.3g"), end="")


if __name__ == "__main__":
    main()
