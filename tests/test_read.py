"""Every form of input gives the same counts, names and metadata as a clean h5ad, or a clear refusal."""

import gzip
import warnings

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
import scanpy
from helpers import assert_same, named, saved, write_10x
from scipy import sparse

import localgenes as lg
from localgenes.io.rule_files import write_h5ad


def logged(adata):
    return lg.preprocess(adata).X


def scaled(adata):
    values = logged(adata).toarray()
    return (values - values.mean(axis=0)) / (values.std(axis=0) + 1e-9)


@pytest.mark.parametrize("form", [lambda x: x.toarray(), sparse.csr_matrix, sparse.csc_matrix])
@pytest.mark.parametrize(
    "place", ["X", "counts", "umi_counts", "original", "raw", "raw of more genes"]
)
def test_h5ad_counts_are_found(clean, tmp_path, form, place):
    adata = clean.copy()
    adata.X = form(clean.X.astype(np.int32))
    if place.startswith("raw"):
        adata.raw = adata.copy()
        adata = adata[:, :100].copy() if "more" in place else adata
    elif place != "X":
        adata.layers[place] = adata.X
    if place != "X":
        adata.X = scaled(adata) if place == "counts" else form(logged(clean)[:, : adata.n_vars])
    adata.layers["unspliced"] = sparse.csr_matrix(np.ones(adata.shape))
    found = saved(adata, tmp_path)
    assert_same(found, clean)
    assert list(found.obs["cell_type"]) == list(clean.obs["cell_type"])
    np.testing.assert_array_equal(lg.preprocess(adata).X.toarray(), logged(clean).toarray())


def test_only_the_needed_matrix_is_loaded(clean, tmp_path):
    clean.layers["counts"], clean.layers["other"] = clean.X.copy(), clean.X.copy()
    write_h5ad(clean, tmp_path / "a.h5ad")
    with h5py.File(tmp_path / "a.h5ad", "r+") as file:
        del file["X/indices"], file["layers/other/indices"]
    assert_same(lg.read(tmp_path / "a.h5ad"), clean)


def test_cellxgene_symbols_and_repeated_names(clean, tmp_path):
    adata = clean.copy()
    adata.var_names = [f"ENSG{k:011}" for k in range(adata.n_vars)]
    adata.raw = adata.copy()
    adata.var["feature_name"] = pd.Categorical([*clean.var_names[:-1], clean.var_names[0]])
    adata.X = logged(clean)
    clean.var_names = [*clean.var_names[:-1], f"{clean.var_names[0]}-1"]
    found = saved(adata, tmp_path)
    assert_same(found, clean)
    assert list(found.var["gene_ids"]) == list(adata.var_names)


def test_log_normalized_data_are_not_normalized_again(clean, tmp_path, caplog):
    expected = logged(clean)
    clean.X = expected.copy()
    with caplog.at_level("INFO"):
        adata = lg.preprocess(saved(clean, tmp_path))
    assert (expected != adata.X).nnz == 0
    assert "already log-normalized" in caplog.text


@pytest.mark.parametrize(
    "scale", [lambda x: x * 0.93, lambda x: x / x.sum(axis=1, keepdims=True) * 1e6]
)
def test_estimated_counts_and_tpm_are_normalized(clean, tmp_path, scale):
    expected = logged(clean).toarray()
    clean.X = scale(clean.X.toarray())
    np.testing.assert_allclose(
        lg.preprocess(saved(clean, tmp_path)).X.toarray(), expected, rtol=1e-5
    )


@pytest.mark.parametrize("centred", [True, False])
def test_scaled_data_alone_are_refused_with_the_layers_named(clean, tmp_path, centred):
    values = logged(clean).toarray()
    clean.X = scaled(clean) if centred else values / (values.std(axis=0, ddof=1) + 1e-9)
    clean.layers["residuals"] = clean.X - 1
    with pytest.raises(lg.InputError, match=r"no counts.*layers present are 'X', 'residuals'"):
        saved(clean, tmp_path)


def test_two_unnamed_layers_of_counts_ask_for_the_setting(clean, tmp_path):
    adata = clean.copy()
    adata.layers["a"], adata.layers["b"], adata.X = clean.X * 2, clean.X, logged(clean)
    with pytest.raises(lg.InputError, match="'a', 'b' could each be the counts"):
        saved(adata, tmp_path)
    assert_same(saved(adata, tmp_path, layer="b"), clean)


@pytest.mark.parametrize("zipped", [True, False])
@pytest.mark.parametrize("prefix", ["", "GSM12_my.sample_"])
def test_10x_folders(clean, tmp_path, zipped, prefix):
    clean.var_names = ["NA", "nan", *clean.var_names[2:]]
    write_10x(clean, tmp_path, prefix, zipped)
    assert_same(lg.read(tmp_path), clean)


def test_an_outs_folder_gives_the_filtered_matrix(clean, tmp_path):
    write_10x(clean, tmp_path / "outs/raw_feature_bc_matrix")
    write_10x(clean[:30], tmp_path / "outs/filtered_feature_bc_matrix")
    for path in (tmp_path, tmp_path / "outs"):
        assert_same(lg.read(path), clean[:30])


def test_a_folder_of_several_samples_needs_one_named(clean, tmp_path):
    write_10x(clean[:30], tmp_path, "GSM1_")
    write_10x(clean[30:], tmp_path, "GSM2_")
    with pytest.raises(lg.InputError, match="several matrices: 'GSM1_matrix"):
        lg.read(tmp_path)
    assert_same(lg.read(tmp_path / "GSM2_matrix.mtx.gz"), clean[30:])
    (tmp_path / "GSM1_barcodes.tsv.gz").unlink()
    with pytest.raises(lg.InputError, match=r"no GSM1_barcodes file.*beside it"):
        lg.read(tmp_path / "GSM1_matrix.mtx.gz")


def test_empty_droplets_are_refused_unless_filtered(blood_counts):
    droplets = sparse.random(200_000, 765, 2 / 765, "csr", rng=0, data_rvs=np.ones)
    raw = named(sparse.vstack([blood_counts.X, droplets], "csr"))
    with pytest.raises(lg.InputError, match=r"unfiltered matrix.*min_genes"):
        lg.preprocess(raw)
    assert lg.preprocess(raw, min_genes=100).n_obs == 700


TABLES = {
    "a.csv": lambda t: t.to_csv(),
    "a.tsv.gz": lambda t: t.to_csv(sep="\t", index_label="GENE"),
    "no corner.txt": lambda t: t.to_csv(sep="\t", index_label=False),
    "write.table.txt": lambda t: t.to_csv(sep=" ", index_label=False, quoting=2),
    "genes in columns.csv": lambda t: t.T.to_csv(),
    "excel.csv": lambda t: (
        "\ufeff" + t.astype(float).to_csv(sep=";", decimal=",").replace("\n", ";\r\n") + ";;\r\n"
    ),
    "titled.csv": lambda t: "My counts\n# from GEO\n\n" + t.to_csv().replace(",", ", "),
    "two names.tsv": lambda t: (
        t.reset_index(names="symbol").rename(index="ENSG{:011}".format).to_csv(sep="\t")
    ),
}


@pytest.mark.parametrize("name", TABLES)
def test_count_tables(clean, tmp_path, name):
    text = TABLES[name](clean.to_df().T.astype(int).rename_axis(index=None, columns=None)).encode()
    (tmp_path / name).write_bytes(gzip.compress(text) if name.endswith(".gz") else text)
    assert_same(lg.read(tmp_path / name), clean)


def test_a_table_whose_names_do_not_settle_its_orientation_asks(clean, tmp_path):
    plain = named(clean.X)
    plain.to_df().to_csv(tmp_path / "a.csv")
    with pytest.raises(lg.InputError, match="Set `genes_in`"):
        lg.read(tmp_path / "a.csv")
    assert_same(lg.read(tmp_path / "a.csv", genes_in="columns"), plain)
    assert_same(lg.read(tmp_path / "a.csv", genes_in="rows"), plain.T)


def test_metadata_are_joined_by_name_and_keep_their_labels(clean, tmp_path):
    clean.to_df().T.to_csv(tmp_path / "a.csv")
    table = pd.DataFrame({"donor": "007", "depth": np.arange(60)}, clean.obs_names)
    table[::-1].to_csv(tmp_path / "cells.csv", sep=";", index_label=False)
    obs = lg.read(tmp_path / "a.csv", metadata=tmp_path / "cells.csv").obs
    assert (set(obs["donor"]), list(obs["depth"])) == ({"007"}, list(range(60)))
    table.rename(index=str.lower).to_csv(tmp_path / "cells.csv")
    with pytest.raises(lg.InputError, match="no column names the matrix's cells"):
        lg.read(tmp_path / "a.csv", metadata=tmp_path / "cells.csv")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", ",AAAAAAAAC,AAAAAAAAG\nACTB,1,2\nB2M,1\nVIM,1,1\n", "line 3 has 2 fields, not 3"),
        (
            "a.csv",
            ",AAAAAAAAC,AAAAAAAAG\nACTB,1,2\nB2M,1,x\n",
            "line 3 has 'x' where a count belongs",
        ),
        ("a.csv", ",AAAAAAAAC,AAAAAAAAG\nACTB,1,2\nB2M,1,nan\n", "non-finite"),
        ("a.csv", ",AAAAAAAAC,AAAAAAAAG\nACTB,0,0\nB2M,0,0\n", "empty"),
        ("a.csv", "ACTB,1,1,0\nB2M,0,0,2\n", "Add a header row"),
        ("a.csv", "", "not a table"),
        ("a.pdf", "", "not a known format"),
        ("a.xlsx", "", "Save the sheet of counts as 'CSV UTF-8'"),
        ("a.tar.gz", "", "Unpack it"),
        ("a.h5seurat", "", "LoadH5Seurat"),
        ("a.rds", "no", "not a file of saveRDS"),
        ("a.loom", "no", "truncated or corrupt"),
        ("a.h5", "no", "truncated or corrupt"),
    ],
)
def test_bad_files_get_one_line(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(lg.InputError, match=message) as error:
        lg.read(tmp_path / name)
    assert "\n" not in str(error.value)


@pytest.mark.parametrize(
    "name",
    ["10x_v3.h5", "seurat/pbmc300_v5.rds", "geo/GSM3587997_BM2.dem.txt.gz", "mouseBrain_toy.loom"],
)
def test_truncated_real_files_get_one_line(data, tmp_path, name):
    whole = (data / "data/formats" / name).read_bytes()
    (path := tmp_path / name.split("/")[-1]).write_bytes(whole[: len(whole) // 2])
    with pytest.raises(lg.InputError, match="truncated or corrupt"):
        lg.read(path)


def test_a_file_of_many_samples_is_split_and_their_barcodes_may_repeat(clean):
    clean.obs["batch"] = np.repeat([1.0, 2.0, np.nan], 20)
    parts = lg.split(clean, "batch")
    assert list(parts) == ["1", "2"]
    assert_same(parts["2"], clean[20:40])


@pytest.fixture
def formats(data):
    with warnings.catch_warnings(action="ignore"):
        yield data / "data/formats"


@pytest.mark.parametrize(
    ("name", "theirs"),
    [
        ("10x_v2_dir_tiny", "10x_v2.h5"),
        ("10x_v2.h5", "10x_v2_dir_tiny"),
        ("10x_v3_dir", "10x_v3.h5"),
        ("10x_v3.h5", "10x_v3_dir"),
        ("10x_v3_antibody_dir", "10x_v3_antibody_dir"),
        ("10x_v2_outs", "10x_v2_outs/filtered_gene_bc_matrices/GRCh38"),
        ("visium", "visium/filtered_feature_bc_matrix.h5"),
    ],
)
def test_real_10x_files_equal_scanpys_reading(formats, name, theirs):
    expected = (scanpy.read_10x_h5 if theirs.endswith(".h5") else scanpy.read_10x_mtx)(
        formats / theirs
    )
    expected.var_names_make_unique()
    assert_same(lg.read(formats / name), expected)


def test_visium_coordinates_and_genomes(formats):
    adata = lg.read(formats / "visium")
    positions = pd.read_csv(
        formats / "visium/spatial/tissue_positions_list.csv", header=None, index_col=0
    )
    np.testing.assert_array_equal(adata.obsm["spatial"], positions.loc[adata.obs_names, [5, 4]])
    with pytest.raises(lg.InputError, match=r"'another_genome', 'hg19_chr21'\. Name one in `part`"):
        lg.read(formats / "10x_v2_multiple_genomes.h5")
    assert_same(
        lg.read(formats / "10x_v2_multiple_genomes.h5", part="hg19_chr21"),
        lg.read(formats / "10x_v2.h5"),
    )


def test_loom_and_old_h5ad(formats):
    adata = lg.read(formats / "mouseBrain_toy.loom")
    with h5py.File(formats / "mouseBrain_toy.loom") as file:
        np.testing.assert_array_equal(adata.X.toarray(), file["matrix"][:].T)
        assert list(adata.var_names) == list(file["row_attrs/Gene"].asstr())
        assert list(adata.obs["CellType"]) == list(file["col_attrs/CellType"])
    for name in ("anndata_v0.5_pbmc68k_scaled.h5ad", "cellxgene_example_valid.h5ad"):
        assert_same(lg.read(formats / name), anndata.read_h5ad(formats / name).raw.to_adata())


@pytest.mark.parametrize(
    "name", ["pbmc300_v4.rds", "pbmc300_v5.rds", "pbmc300_v5_split_layers.rds"]
)
def test_seurat_objects_equal_the_h5ad_that_they_were_made_from(data, formats, name, tmp_path):
    adata = lg.read(formats / "seurat" / name)
    expected = lg.read(data / "data/pbmc3k.h5ad")[:300]
    expected.var_names = expected.var_names.str.replace("_", "-")  # as Seurat renames them
    assert_same(adata, expected[:, adata.var_names])
    assert (adata.n_vars, adata.X.sum()) == (3999, 685_996)
    assert list(adata.obs["cell_type"]) == list(expected.obs["cell_type"])
    assert_same(saved(adata, tmp_path), adata)
    if "v4" in name:
        ours = lg.preprocess(adata, variable_genes=200).obsm["X_pca"][:, 0]
        assert abs(np.corrcoef(adata.obsm["X_pca"][:, 0], ours)[0, 1]) > 0.99


def test_a_seurat_2_workspace_equals_its_text_table(formats):
    adata, table = (
        lg.read(formats / "seurat/pbmc_small_v2.Robj"),
        lg.read(formats / "seurat_pbmc_raw.txt"),
    )
    assert_same(adata, table)
    assert list(adata.obs["nUMI"]) == list(table.to_df().sum(axis=1))
    assert {name: points.shape for name, points in adata.obsm.items()} == {
        "X_pca": (80, 20),
        "X_tsne": (80, 2),
    }


@pytest.mark.parametrize(
    ("name", "metadata", "column"),
    [
        ("GSM3587997_BM2.dem.txt.gz", "GSM3587997_BM2.anno.txt.gz", "CellType"),
        ("sc_dropseq.count.csv.gz", "sc_dropseq.metadata.csv.gz", "cell_line_demuxlet"),
    ],
)
def test_geo_tables_equal_pandas_reading(formats, name, metadata, column):
    counts, cells = (
        pd.read_csv(formats / "geo" / n, sep="," if "csv" in n else "\t", index_col=0)
        for n in (name, metadata)
    )
    adata = lg.read(formats / "geo" / name, metadata=formats / "geo" / metadata)
    assert_same(adata, anndata.AnnData(counts[~counts.index.str.startswith("ERCC-")].T))
    assert list(adata.obs[column]) == list(cells.loc[adata.obs_names, column])
