"""Files that R itself wrote; r/write.R shows what each one holds."""

import gzip

import numpy as np
import pytest
from helpers import ROOT

import localgenes as lg

FILES = ROOT / "tests/r"
COUNTS = np.outer(range(1, 9), range(1, 7)) % 5


@pytest.mark.parametrize(
    "name",
    sorted(path.name for path in FILES.glob("*.[rR]??*") if path.name != "on_disk.rds"),
)
def test_the_measured_counts_are_read_from_every_form(name):
    adata = lg.read(FILES / name)
    np.testing.assert_array_equal(adata.X.toarray(), COUNTS)
    assert list(adata.var_names) == ["CD3E", "MS4A1", "LYZ", "ERCC1", "ACTB", "GAPDH"]
    assert list(adata.obs_names) == [f"cell{k}" for k in range(1, 9)]


def test_a_seurat_object_gives_its_levels_positions_and_other_assays():
    adata = lg.read(FILES / "assays.rds")
    assert list(adata.obs["type"]) == ["T", "B"] * 4
    expected = [[np.nan] * 2, *([10 * k, 100 * k] for k in range(2, 9))]
    np.testing.assert_array_equal(adata.obsm["spatial"], expected)
    corrected = lg.read(FILES / "assays.rds", layer="fixed/counts")
    np.testing.assert_array_equal(corrected.X.toarray(), 2 * COUNTS)


def test_an_experiment_gives_its_metadata_and_reductions():
    adata = lg.read(FILES / "experiment.RData")
    assert list(adata.obs["type"]) == ["T", "B"] * 4
    np.testing.assert_array_equal(adata.obsm["X_umap"][:, 1], range(8, 0, -1))


def test_a_file_that_was_gzipped_once_more_is_read(tmp_path):
    (tmp_path / "a.rds.gz").write_bytes(gzip.compress((FILES / "sparse.rds").read_bytes()))
    np.testing.assert_array_equal(lg.read(tmp_path / "a.rds.gz").X.toarray(), COUNTS)


def test_a_matrix_on_disk_is_refused_with_the_way_to_load_it():
    with pytest.raises(lg.InputError, match=r"'OnDisk'.*not in this file.*dgCMatrix"):
        lg.read(FILES / "on_disk.rds")
