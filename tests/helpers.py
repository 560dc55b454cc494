"""Small inputs, and a way to run the workflow on them."""

import atexit
import functools
import gzip
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.io
import yaml
from anndata import AnnData
from scipy import sparse

import localgenes as lg
from localgenes.io.rule_files import write_h5ad

ROOT = Path(__file__).parents[1]


def named(matrix, **kwargs):
    cells, genes = matrix.shape
    obs = pd.DataFrame(index=[f"c{i}" for i in range(cells)])
    return AnnData(matrix, obs, pd.DataFrame(index=[f"g{i}" for i in range(genes)]), **kwargs)


def assert_same(found, clean):
    assert list(found.obs_names) == list(clean.obs_names)
    assert list(found.var_names) == list(clean.var_names)
    assert sparse.issparse(found.X)
    np.testing.assert_array_equal(found.X.toarray(), sparse.csr_matrix(clean.X).toarray())


def saved(adata, folder, **settings):
    write_h5ad(adata, folder / "a.h5ad")
    return lg.read(folder / "a.h5ad", **settings)


def edge_set(graph):
    upper = sparse.triu(graph, 1).tocoo()
    return set(zip(upper.row.tolist(), upper.col.tolist(), strict=True))


def pair_set(edges):
    return set(map(tuple, np.sort(edges, axis=1).tolist()))


def jaccard(first, second):
    return len(set(first) & set(second)) / len(set(first) | set(second))


def write_10x(adata, folder, prefix="", zipped=True):
    folder.mkdir(parents=True, exist_ok=True)
    opener, suffix = (gzip.open, ".gz") if zipped else (open, "")
    with opener(folder / f"{prefix}matrix.mtx{suffix}", "wb") as file:
        scipy.io.mmwrite(file, sparse.coo_matrix(adata.X.T).astype(int))
    with opener(folder / f"{prefix}features.tsv{suffix}", "wt") as file:
        file.writelines(f"ID{i}\t{g}\tGene Expression\n" for i, g in enumerate(adata.var_names))
    with opener(folder / f"{prefix}barcodes.tsv{suffix}", "wt") as file:
        file.writelines(f"{cell}\n" for cell in adata.obs_names)


def write_project(folder, rows, **config):
    pd.DataFrame(rows).to_csv(folder / "samples.tsv", sep="\t", index=False)
    (folder / "my.yaml").write_text(yaml.safe_dump({"samples": "samples.tsv", **config}))


@functools.cache
def preloading():
    """The environment variables under which jobs start quickly; `preloaded/server.py` says how."""
    folder, home = ROOT / "tests/preloaded", tempfile.TemporaryDirectory()
    address = f"{home.name}/socket"
    one_thread = dict.fromkeys(
        ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"], "1"
    )
    server = subprocess.Popen(
        [sys.executable, folder / "server.py", address],
        env=os.environ | one_thread,
        stdout=subprocess.PIPE,
    )
    atexit.register(home.cleanup)
    atexit.register(server.kill)
    server.stdout.readline()
    return {"PYTHONPATH": str(folder), "PRELOADED_SERVER": address}


def snakemake(folder, *arguments, root=ROOT, check=True):
    command = [sys.executable, "-m", "snakemake", "--snakefile", root / "Snakefile", "--cores", "2"]
    run = subprocess.run(
        [*command, *arguments],
        cwd=folder,
        env=os.environ | preloading(),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert (run.returncode == 0) == check, run.stdout[-6000:]
    return run.stdout


def planned_jobs(folder, *arguments, root=ROOT):
    """How many jobs of each rule a run would start."""
    output = snakemake(folder, "--dry-run", *arguments, root=root)
    jobs = pd.Series(
        re.findall(r"^(?:local)?(?:rule|checkpoint) (\w+):", output, re.MULTILINE), dtype=str
    )
    return jobs[jobs != "all"].value_counts().to_dict()
