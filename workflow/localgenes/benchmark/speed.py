"""Time localgenes beside its peers, in one run, on the same cores and the same input.

python -m localgenes.benchmark.speed lmd sample.h5ad
python -m localgenes.benchmark.speed transport sample.h5ad problem.npz
python -m localgenes.benchmark.speed stages small.h5ad large.h5ad
python -m localgenes.benchmark.speed programs study.h5ad
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import localgenes as lg
from localgenes.benchmark.outcome import peak_gigabytes
from localgenes.benchmark.plain import (
    dense_lmd_profiles,
    gene_trajectory_distances,
    mixing_time,
    pot_distances,
    sparse_lmd_profiles,
)
from localgenes.differential.condition import Condition
from localgenes.differential.paper.genes import variable_genes
from localgenes.markers.eligible import COMMON
from localgenes.numerics.threads import thread_count
from localgenes.preprocessing.cells import labels_of
from localgenes.settings import DicoloSettings
from localgenes.transport.cost import cell_cost
from localgenes.transport.pairs import Transport

Result = TypeVar("Result")
_MOST_DENSE_CELLS = 6000
_TIMED_PAIRS, _PEER_PAIRS, _PACKAGE_PAIRS = 50_000, 3000, 300
_CHECKED_TIMES = 10


def timed(work: Callable[[], Result], repeats: int = 1) -> tuple[Result, float]:
    """The result of `work`, and the least wall time of `repeats` runs."""
    seconds = []
    for _ in range(repeats):
        started = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - started)
    return result, min(seconds)


def time_lmd(path: Path, threads: int) -> dict[str, float]:
    """The paper's score from a finished graph, against dense NumPy or else checked on a few genes."""
    adata = lg.preprocess(lg.read(path), copy=False, threads=threads)
    del adata.layers["counts"]
    graph, small = lg.cell_graph(adata, threads=threads), adata.n_obs <= _MOST_DENSE_CELLS
    (markers, profiles), seconds = timed(
        lambda: lg.lmd_with_profiles(
            adata, graph=graph, permutations=0, max_share=COMMON, threads=threads
        ),
        1 + (adata.n_obs < 50_000),
    )
    row = {
        "cells": adata.n_obs,
        "genes": len(markers),
        "seconds": seconds,
        "peak_gb": peak_gigabytes(),
    }
    if small:
        with threadpool_limits(threads):
            dense, peer = timed(lambda: dense_lmd_profiles(graph, adata[:, markers.index].X))
        error = np.abs(dense.sum(axis=1) - markers["score"]).max()
        return row | {"dense_seconds": peer, "times_faster": peer / seconds, "largest_error": error}
    few = profiles.iloc[np.linspace(0, len(profiles) - 1, 4).astype(int), :_CHECKED_TIMES]
    plain = sparse_lmd_profiles(graph, adata[:, few.index].X.toarray(), few.shape[1])
    return row | {
        "largest_error": np.abs(plain - few.to_numpy()).sum(axis=1).max(),
        "log2_last_time": np.log2(profiles.columns[-1]),
        "log2_last_time_tight": np.log2(mixing_time(graph, threads)),
    }


def _transport_problem(path: Path) -> tuple[np.ndarray, np.ndarray]:
    if path.suffix == ".npz":
        with np.load(path) as stored:
            return np.ascontiguousarray(stored["expression"]), np.ascontiguousarray(stored["cost"])
    adata, settings = lg.preprocess(lg.read(path)), DicoloSettings()
    metacell, cost = cell_cost(adata, settings)
    genes = adata.var_names[variable_genes(adata.layers["counts"], settings)]
    return Condition(adata).on_metacells(genes, metacell).toarray(), cost


def time_transport(path: Path, threads: int) -> dict[str, float]:
    """One shard of the pairs on one thread and on `threads`, against POT on a random sample of it."""
    expression, cost = _transport_problem(path)
    transport = Transport(expression, cost)
    everything = np.ones((transport.genes, transport.genes), bool)
    pairs = transport.pairs(everything, 0, 1 + transport.genes**2 // (2 * _TIMED_PAIRS))
    sample = np.random.default_rng(0).permutation(len(pairs))[:_PEER_PAIRS]
    transport.distances(pairs[:2])
    pot_distances(expression, cost, pairs[:2])
    exact, peer = timed(lambda: pot_distances(expression, cost, pairs[sample]))
    few = pairs[sample[:_PACKAGE_PAIRS]]
    gene_trajectory_distances(expression, cost, few[:1])
    _, start_up = timed(lambda: gene_trajectory_distances(expression, cost, few[:1]))
    _, package = timed(lambda: gene_trajectory_distances(expression, cost, few))
    ours, seconds = timed(lambda: transport.distances(pairs, 1))
    _, together = timed(lambda: transport.distances(pairs, threads))
    return {
        "pairs": len(pairs),
        "us_per_pair": 1e6 * seconds / len(pairs),
        "pot_us_per_pair": 1e6 * peer / len(sample),
        "times_faster": peer / len(sample) / (seconds / len(pairs)),
        "gene_trajectory_us_per_pair": 1e6 * (package - start_up) / (len(few) - 1),
        "thread_gain": seconds / together,
        "largest_error": np.abs(ours[sample] / exact - 1).max(),
    }


def time_stages(path: Path, threads: int) -> pd.DataFrame:
    """Each stage's wall time, and the share of its work that is outside the thread pools."""
    rows = {}

    def stage(name: str, work: Callable[..., Result], *args: Any, **kwargs: Any) -> Result:
        serial, whole = time.thread_time(), time.process_time()
        result, seconds = timed(lambda: work(*args, **kwargs))
        share = (time.thread_time() - serial) / (time.process_time() - whole)
        rows[name] = {"seconds": seconds, "serial_share": share, "peak_gb_so_far": peak_gigabytes()}
        return result

    adata = stage(
        "preprocess", lg.preprocess, stage("read", lg.read, path), copy=False, threads=threads
    )
    graph = stage("cell graph", lg.cell_graph, adata, threads=threads)
    stage("score alone", lg.lmd, adata, graph=graph, permutations=0, threads=threads)
    markers = stage("score and null", lg.lmd, adata, graph=graph, threads=threads)
    modules = stage("modules", lg.find_modules, adata, markers, top=1000, threads=threads)
    stage("activity", lg.module_activity, adata, modules, threads=threads)
    stage("layout", lg.cell_layout, adata, threads=threads)
    stage("cell cost", cell_cost, adata, DicoloSettings(), threads=threads)
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("stage")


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


def time_programs(path: Path, threads: int) -> dict[str, float]:
    """From a file whose cells have a `sample` and a `condition`, to the table of changes."""
    started = time.perf_counter()
    samples = lg.split(lg.read(path), "sample")
    conditions = {name: labels_of(raw.obs, "condition").iloc[0] for name, raw in samples.items()}
    sheet = pd.DataFrame({"condition": conditions})
    pooled = lg.pool(samples)
    del samples
    study = lg.preprocess(pooled, copy=False, threads=threads)
    ready = time.perf_counter() - started
    programs, finding = timed(lambda: lg.find_programs(study, threads=threads))
    levels = sorted(set(conditions.values()))
    changes, testing = timed(
        lambda: lg.program_changes(programs, sheet, "condition", levels=levels)
    )
    return {
        "cells": study.n_obs,
        "samples": len(sheet),
        "programs": len(programs.summary),
        "tests": len(changes),
        "read_and_preprocess_seconds": ready,
        "finding_seconds": finding,
        "testing_seconds": testing,
        "seconds": time.perf_counter() - started,
        "peak_gb": peak_gigabytes(),
    }


MEASURES: dict[str, Callable[[Path, int], Any]] = {
    "lmd": time_lmd,
    "modules": time_modules,
    "programs": time_programs,
    "transport": time_transport,
    "stages": time_stages,
}


def main(arguments: list[str] | None = None) -> None:
    """Print the measurements of each input."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("stage", choices=MEASURES)
    parser.add_argument(
        "inputs",
        nargs="+",
        type=Path,
        help="counts; for transport, also an .npz of `expression` and `cost`",
    )
    parser.add_argument("--threads", type=int, help="default: all cores")
    options = parser.parse_args(arguments)
    threads = thread_count(options.threads)
    rows = [(path.stem, MEASURES[options.stage](path, threads)) for path in options.inputs]
    if options.stage == "stages":
        table = pd.concat(
            [own for _, own in rows], keys=[name for name, _ in rows], names=["input"]
        )
    else:
        table = pd.DataFrame.from_dict(dict(rows), orient="index").rename_axis("input")
    print(table.to_csv(sep="\t", float_format="%.3g"), end="")


if __name__ == "__main__":
    main()
