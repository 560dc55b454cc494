"""Ordinary files that are easy to misread: each is read right, or refused with its cause."""

import gzip

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.io
from helpers import assert_same, saved, write_10x
from scipy import sparse

import localgenes as lg
from localgenes.io.rule_files import write_h5ad

pytestmark = pytest.mark.filterwarnings("ignore:Writing zarr")
NOT_GENES = [
    "ERCC-00002",
    "ERCC.00130",
    "Blank-7",
    "BLANK_0070",
    "NegPrb10",
    "NegControlProbe-00003",
    "SystemControl12",
    "UnassignedCodeword_0001",
    "__no_feature",
    "N_unmapped",
    "no_feature",
    "Total",
    "CD3_TotalSeqB",
    "ADT-CD4",
    "HTO1",
    "Hashtag_2",
    "CMO301",
    "chr1:100-2000",
    "chrX-5000-6000",
    "1:10109-10357",
]
LOOK_ALIKES = [
    "ERCC1",
    "ERCC6L2",
    "Ercc-1",
    "BLK1",
    "NEGR1",
    "CITED2",
    "ADTRP2",
    "CHRM3",
    "PROT1",
    "HTRA1",
    "TotA",
    "y",
    "1-Mar",
]


def notes(adata):
    return " ".join(adata.uns["localgenes_notes"])


def with_features(adata, names, **columns):
    extra = sparse.csr_matrix(np.full((adata.n_obs, len(names)), 7.0))
    var = pd.DataFrame(columns, [*adata.var_names, *names])
    return anndata.AnnData(sparse.hstack([adata.X, extra], "csr"), adata.obs, var)


def table_of(adata):
    return adata.to_df().astype(int).rename_axis(index=None, columns=None)


def test_features_that_are_not_genes_go_by_name_and_real_genes_stay(clean, tmp_path):
    genes = with_features(clean, LOOK_ALIKES)
    mixed = with_features(genes, NOT_GENES)
    found = saved(mixed, tmp_path)
    assert_same(found, genes)
    assert "2 spike-ins ('ERCC-00002'" in notes(found)
    assert "into dates: '1-Mar'" in notes(found)
    np.testing.assert_array_equal(lg.preprocess(mixed).X.data, lg.preprocess(genes).X.data)


@pytest.mark.parametrize(
    ("gene_type", "other"), [("Gene Expression", "A type of next year"), ("lncRNA", "Peaks")]
)
def test_features_that_are_not_genes_go_by_type(clean, tmp_path, gene_type, other):
    mixed = with_features(clean, ["CD45RA"], feature_type=[gene_type] * clean.n_vars + [other])
    mixed.X[0, -1] = 0.5  # which must not make the genes' counts seem estimated
    found = saved(mixed, tmp_path)
    assert_same(found, clean)
    assert "localgenes_linear_total" not in found.obs


@pytest.mark.parametrize("genes_in", ["rows", "columns"])
@pytest.mark.parametrize("at_the_end", [False, True])
def test_annotations_of_cells_in_a_table_become_metadata(clean, tmp_path, genes_in, at_the_end):
    own = {"tumor": np.arange(60) + 50, "x": np.arange(60), "y": 3, "how far": np.arange(60) / 7}
    own = pd.DataFrame(own, clean.obs_names)
    if not (at_the_end and genes_in == "rows"):
        own["kind"] = ["T cell", "B cell"] * 30
    table = pd.concat([own, table_of(clean)][:: -1 if at_the_end else 1], axis=1)
    (table.T if genes_in == "rows" else table).to_csv(tmp_path / "a.csv")
    found = lg.read(tmp_path / "a.csv")
    assert_same(found, clean)
    pd.testing.assert_frame_equal(
        found.obs[own.columns].astype(own.dtypes), own, check_names=False, check_index_type=False
    )
    np.testing.assert_array_equal(found.obsm["spatial"], own[["x", "y"]])


def test_a_featurecounts_table_loses_its_coordinates_and_lengths(clean, tmp_path):
    own = pd.DataFrame(
        {"Chr": "1", "Start": 5, "End": 9, "Strand": "+", "Length": 4}, clean.var_names
    )
    own.iloc[-1, 0] = "X"
    own.join(table_of(clean).T).to_csv(tmp_path / "a.txt", sep="\t", index_label="Geneid")
    assert_same(lg.read(tmp_path / "a.txt"), clean)


def test_a_nameless_row_of_numbers_does_not_make_log_values_seem_counts(clean, tmp_path):
    table = lg.preprocess(clean).to_df()
    table.insert(0, "lesion", 53)
    table.T.to_csv(tmp_path / "a.csv")
    again = lg.preprocess(lg.read(tmp_path / "a.csv"))
    np.testing.assert_allclose(again.X.toarray(), table.iloc[:, 1:], rtol=1e-6)


@pytest.mark.parametrize("blank", ["", "NA"])
@pytest.mark.parametrize("cell", [0, -1])
def test_a_missing_count_is_refused_and_costs_no_cell(clean, tmp_path, blank, cell):
    table = table_of(clean).T.astype(object)
    table.iloc[0, cell] = blank
    table.to_csv(tmp_path / "a.csv")
    with pytest.raises(lg.InputError, match=f"line 2 has no count.*'{clean.obs_names[cell]}'"):
        lg.read(tmp_path / "a.csv")


def test_cosmx_cells_are_named_by_field_and_number(clean, tmp_path):
    keys = pd.DataFrame({"fov": np.repeat([1, 2], 30), "cell_ID": np.tile(range(30), 2)})
    keys.join(table_of(clean).reset_index(drop=True)).to_csv(
        tmp_path / "s_exprMat_file.csv", index=False
    )
    cells = keys.assign(CenterX_global_px=range(60), CenterY_global_px=1).query("cell_ID > 0")
    cells[::-1].to_csv(tmp_path / "s_metadata_file.csv", index=False)
    found = lg.read(tmp_path)
    np.testing.assert_array_equal(found.X.toarray(), clean.X[cells.index].toarray())
    assert list(found.obsm["spatial"][:, 0]) == list(cells.index)


def test_all_genes_come_before_counts_of_a_subset_but_not_of_nearly_all(clean, tmp_path):
    adata = lg.preprocess(clean)
    adata.raw = adata.copy()
    np.testing.assert_array_equal(saved(adata[:, :450].copy(), tmp_path).X.data, adata.X.data)
    common = np.ravel((clean.X > 0).sum(axis=0)) > 8
    assert_same(saved(adata[:, common].copy(), tmp_path), clean[:, common])


@pytest.mark.parametrize("name", ["SCT_counts", "decontXcounts", "soupx_counts"])
def test_measured_counts_come_before_corrected_ones(clean, tmp_path, name):
    clean.layers[name] = clean.X * 2
    assert_same(saved(clean, tmp_path), clean)


@pytest.mark.parametrize("main", ["spliced", "nothing", "log", "own counts"])
def test_a_quantifiers_layers_are_added_up(clean, tmp_path, main):
    adata = clean.copy()
    adata.layers = {"spliced": clean.X * 2, "unspliced": clean.X * 3, "ambiguous": clean.X}
    mains = {"spliced": clean.X * 2, "log": lg.preprocess(clean).X, "own counts": clean.X * 6}
    adata.X, clean.X = mains.get(main), clean.X * 6
    found = saved(adata, tmp_path)
    assert_same(found, clean)
    assert ("is 'spliced + unspliced + ambiguous'" in notes(found)) == (main != "own counts")


def test_a_transposed_file_is_turned_and_a_transposed_object_refused(clean, tmp_path):
    found = saved(clean.T.copy(), tmp_path)
    assert_same(found, clean)
    assert list(found.obs["cell_type"]) == list(clean.obs["cell_type"])
    assert "transposed" in notes(found)
    with pytest.raises(lg.InputError, match=r"transposed.*adata\.T"):
        lg.preprocess(clean.T.copy())


def test_a_subset_of_estimated_counts_is_still_normalized(clean, tmp_path):
    clean.X = clean.X.minimum(20) * 0.93
    clean.obs["keep"] = ["no"] + ["yes"] * 59
    clean.X.data[0] = 400.5
    whole = saved(clean, tmp_path)
    part = lg.subset_cells(whole, column="keep", values="yes")
    expected = lg.preprocess(whole).X[1:].toarray()
    for same in (part, saved(part, tmp_path), lg.pool({"a": part[:30], "b": part[30:]})):
        np.testing.assert_allclose(lg.preprocess(same).X.toarray(), expected, rtol=1e-6)
    part.X = sparse.csr_matrix(expected)  # the user's own normalization is not repeated
    np.testing.assert_array_equal(lg.preprocess(part).X.toarray(), expected)


@pytest.fixture
def joined(clean, tmp_path):
    clean.obs_names = [str(k + 1) for k in range(60)]
    write_h5ad(clean, tmp_path / "a.h5ad")

    def join(table, **how):
        table.to_csv(tmp_path / "cells.csv", **how)
        return lg.read(tmp_path / "a.h5ad", metadata=tmp_path / "cells.csv")

    return join


@pytest.mark.parametrize("rows", [60, 40])
def test_row_numbers_are_not_the_key_of_metadata(joined, rows):
    cells = np.random.default_rng(0).permutation(60)[:rows] + 1
    table = pd.DataFrame({"cell": cells, "label": [f"of\n{k}" for k in cells]}, range(1, rows + 1))
    found = joined(table)
    assert found.obs["label"].dropna().to_dict() == {str(k): f"of\n{k}" for k in cells}
    assert ("no row for 20 of 60" in notes(found)) == (rows == 40)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"a": range(1, 61), "b": range(60, 0, -1)}, "'a', 'b' could each name the cells"),
        ({"a": range(41, 101), "b": "x"}, "names 20 of its 60"),
        ({"a": [*range(1, 61), 5], "b": "x"}, "listed twice: '5'"),
        ({"": range(60), "b": "x"}, "no column names"),
    ],
)
def test_metadata_without_one_sure_key_is_refused(joined, table, message):
    with pytest.raises(lg.InputError, match=message):
        joined(pd.DataFrame(table), index=False)


def test_factor_levels_that_are_stored_apart_are_used(clean, tmp_path):
    clean.obs["arm"] = [0, 1, -1] * 20
    write_h5ad(clean, tmp_path / "a.h5ad")
    with h5py.File(tmp_path / "a.h5ad", "r+") as file:
        file["obs/__categories/arm"] = ["wt", "ko"]
    assert lg.read(tmp_path / "a.h5ad").obs["arm"][:3].dropna().tolist() == ["wt", "ko"]


def test_spots_off_the_tissue_are_left_out(clean, tmp_path):
    inside = np.arange(60) % 3 > 0
    write_10x(clean, tmp_path / "raw_feature_bc_matrix")
    (tmp_path / "spatial").mkdir()
    table = pd.DataFrame({"in_tissue": inside * 1, "a": 0, "b": 0, "row": 5, "col": range(60)})
    table.set_index(clean.obs_names).to_csv(tmp_path / "spatial/tissue_positions.csv")
    found = lg.read(tmp_path)
    assert_same(found, clean[inside])
    np.testing.assert_array_equal(found.obsm["spatial"], table.loc[inside, ["col", "row"]])
    clean.obs["in_tissue"] = inside
    assert list(lg.preprocess(clean).obs_names) == list(found.obs_names)


def test_part_picks_a_genome_and_is_never_ignored(clean, tmp_path):
    mixed = with_features(clean, ["mm10___Actb"])
    mixed.var_names = [*("GRCh38_" + clean.var_names), "mm10___Actb"]
    write_10x(mixed, tmp_path)
    assert_same(lg.read(tmp_path, part="GRCh38"), clean)
    with pytest.raises(lg.InputError, match="`part` is 'hg19', which is no part of this file"):
        lg.read(tmp_path, part="hg19")


@pytest.mark.parametrize("prefix", ["MT-", "mt:", "mm10___mt-"])
def test_mitochondrial_genes_are_known_in_other_species(clean, prefix):
    adata = with_features(clean, [f"{prefix}CoI"])
    adata.X[:5, -1] = 1e5
    assert list(lg.preprocess(adata, max_mito_share=0.5).obs_names) == list(clean.obs_names[5:])


@pytest.mark.parametrize("column", ["avg_log2FC", "logfoldchanges", "avg_logFC"])
def test_lower_genes_are_no_markers(tmp_path, column):
    (tmp_path / "m.csv").write_text(f"{column},cluster,gene\n2.5,B,CD79A\n-3e-1,B,LYZ\n1,M,LYZ\n")
    assert lg.read_gene_sets(tmp_path / "m.csv") == {"B": ["CD79A"], "M": ["LYZ"]}


def lines(path, names):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{name}\n" for name in names))


def identifiers(adata):
    return [f"ENSG{k:011}" for k in range(adata.n_vars)]


def write_parse(adata, folder):
    genes = zip(identifiers(adata), adata.var_names, strict=True)
    lines(folder / "DGE_filtered/all_genes.csv", ["gene_id,gene_name", *map(",".join, genes)])
    lines(folder / "DGE_filtered/cell_metadata.csv", ["bc_wells,sample", *adata.obs_names + ",s"])
    scipy.io.mmwrite(folder / "DGE_filtered/count_matrix.mtx", adata.X)
    lines(folder / "DGE_unfiltered/count_matrix.mtx", [])


def write_kb(adata, folder):
    lines(folder / "cells_x_genes.genes.txt", identifiers(adata))
    lines(folder / "cells_x_genes.genes.names.txt", adata.var_names)
    lines(folder / "cells_x_genes.barcodes.txt", adata.obs_names)
    scipy.io.mmwrite(folder / "cells_x_genes.mature.mtx", adata.X.sign())
    scipy.io.mmwrite(folder / "cells_x_genes.nascent.mtx", adata.X - adata.X.sign())


def write_alevin(adata, folder, suffixes=("",)):
    names = [name + suffix for suffix in suffixes for name in adata.var_names]
    lines(folder / "alevin/quants_mat_cols.txt", names)
    lines(folder / "alevin/quants_mat_rows.txt", adata.obs_names)
    one, two = adata.X.minimum(1), adata.X.minimum(2)
    scipy.io.mmwrite(
        folder / "alevin/quants_mat.mtx", sparse.hstack([one, two - one, adata.X - two])
    )


def write_h5mu(adata, folder):
    with (
        h5py.File(folder / "a.h5mu", "w") as file,
        anndata.settings.override(allow_write_nullable_strings=True),
    ):
        anndata.io.write_elem(file, "obs", adata.obs)
        modalities = file.create_group("mod")
        anndata.io.write_elem(modalities, "prot", adata[:, :5].copy())
        anndata.io.write_elem(modalities, "rna", anndata.AnnData(adata.X, adata.obs[[]], adata.var))
    assert list(lg.read(folder / "a.h5mu").obs["cell_type"]) == list(adata.obs["cell_type"])
    return "a.h5mu"


def write_zarr(adata, folder):
    with anndata.settings.override(allow_write_nullable_strings=True):
        adata.write_zarr(folder / "a.zarr")
    return "a.zarr"


def write_gzipped_h5ad(adata, folder):
    write_h5ad(adata, folder / "a.h5ad")
    (folder / "a.h5ad.gz").write_bytes(gzip.compress((folder / "a.h5ad").read_bytes()))
    return "a.h5ad.gz"


def write_10x_h5(adata, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    arrays = {name: getattr(adata.X, name) for name in ("data", "indices", "indptr")}
    texts = {"barcodes": adata.obs_names, "features/name": adata.var_names}
    texts |= {"features/id": identifiers(adata), "features/genome": ["own"] * adata.n_vars}
    texts["features/feature_type"] = ["Gene Expression"] * adata.n_vars
    with h5py.File(path, "w") as file:
        for name, values in (arrays | {"shape": adata.shape[::-1]}).items():
            file[f"matrix/{name}"] = values
        for name, values in texts.items():
            file[f"matrix/{name}"] = np.array(list(values), "S")


@pytest.mark.parametrize(
    "write",
    [
        write_parse,
        write_kb,
        write_alevin,
        lambda adata, folder: write_alevin(adata, folder, ("", "-U", "-A")),
        write_h5mu,
        write_zarr,
        write_gzipped_h5ad,
    ],
)
def test_other_programs_outputs(clean, tmp_path, write):
    assert_same(lg.read(tmp_path / (write(clean, tmp_path) or "")), clean)


def test_xenium_gives_its_cells_positions(clean, tmp_path):
    write_10x_h5(clean, tmp_path / "cell_feature_matrix.h5")
    cells = pd.DataFrame({"x_centroid": np.arange(60) / 4, "y_centroid": 2.5}, clean.obs_names)
    cells[::-1].to_csv(tmp_path / "cells.csv.gz", index_label="cell_id")
    found = lg.read(tmp_path)
    assert_same(found, clean)
    np.testing.assert_array_equal(found.obsm["spatial"], cells)


def test_visium_hd_gives_one_size_of_bin_and_its_positions(clean, tmp_path):
    clean.obs_names = [f"s_008um_00003_{k:05}-1" for k in range(60)]
    (tmp_path / "feature_slice.h5").touch()
    write_10x_h5(clean, tmp_path / "binned_outputs/square_008um/filtered_feature_bc_matrix.h5")
    assert lg.read(tmp_path).obsm["spatial"][5].tolist() == [40, 24]
    write_10x_h5(clean[:9], tmp_path / "binned_outputs/square_016um/filtered_feature_bc_matrix.h5")
    with pytest.raises(lg.InputError, match=r"several matrices.*square_008um.*square_016um"):
        lg.read(tmp_path)
    assert_same(lg.read(tmp_path, part="square_008um"), clean)
