"""Public files, and situations from public bug reports, with the values that their makers' tools give."""

import numpy as np
import pytest

import localgenes as lg
from localgenes import cli

BLOOD, SOME_BLOOD = (300, 5379, 704_245, "NOC2L"), (100, 5379, 243_195, "NOC2L")
RIGHT = {
    "alevin_fry": (4, 4, 68, "gene1"),
    "annotation_rows/log_tpm_with_annotation_rows.txt.gz": (300, 5379, 1_414_071.75, "NOC2L"),
    "cosmx": (27, 950, 58_588, "Chrna4"),
    "ercc/counts_with_ercc.csv.gz": BLOOD,
    "geo_gz_tar_zarr/GSM1_sample.h5ad.gz": SOME_BLOOD,
    "geo_gz_tar_zarr/sample.zarr": SOME_BLOOD,
    "h5mu/citeseq_demo.h5mu": (500, 2000, 493_872, "HBG1"),
    "kb_gene_names": SOME_BLOOD,
    "merscope_blanks/cell_by_gene.csv": (1058, 49, 73_142, "CD4"),
    "off_tissue_spots/visium_all_spots.h5ad": BLOOD,
    "parse": SOME_BLOOD,
    "peaks_after_concat/concatenated_multiome.h5ad": BLOOD,
    "sct_counts_taken/xenium_after_sct.rds": (300, 1592, 616_311, "ISG15"),
    "seurat5_modality_layers/list_from_read10x.rds": (300, 1592, 616_311, "ISG15"),
    "single_cell_experiment/example_sce.rda": (1556, 1267, 2_338_396, "HES4"),
    "spatial_coordinates/seu_vz_toy.rds": (1058, 49, 73_142, "CD4"),
    "transposed_h5ad/deep_genes_as_obs.h5ad": (250, 2307, 1_412_250, "PREX1"),
    "transposed_h5ad/genes_as_obs.h5ad": BLOOD,
    "visium_hd/outs": BLOOD,
    "xenium_controls": (526, 27, 45_726, "AKT1"),
}


@pytest.fixture(autouse=True)
def _among_the_cases(data, monkeypatch):
    monkeypatch.chdir(data / "cases")


def outline(adata):
    return *adata.shape, round(adata.X.data.sum(dtype=float), 2), adata.var_names[0]


@pytest.mark.parametrize("path", RIGHT)
def test_cells_genes_and_sum(path):
    assert outline(lg.read(path)) == RIGHT[path]


@pytest.mark.parametrize(
    ("path", "remedy"),
    [
        ("bpcells_called_corrupt/AML_BPCells.rda", "'RenameDims', 'BPCells'.*dgCMatrix"),
        ("geo_gz_tar_zarr/GSM2_filtered_feature_bc_matrix.tar.gz", "Unpack it"),
    ],
)
def test_refusals(path, remedy):
    with pytest.raises(lg.InputError, match=remedy):
        lg.read(path)


def test_genomes_mitochondria_and_a_subset_of_genes():
    human = lg.read("mixed_species", part="GRCh38")
    assert outline(human) == (300, 5379, 578_475, "NOC2L")
    assert lg.preprocess(human).n_obs == 250
    assert lg.preprocess(lg.read("fly_mito/fly_style_names.h5ad"), max_mito_share=0.05).n_obs == 297
    assert lg.read("hvg_counts_hide_raw/hvg_counts_full_raw.h5ad").shape == (300, 5379)


def test_metadata_levels_and_markers():
    matrix = "metadata_row_numbers/cell_feature_matrix.h5"
    whole, some = (
        lg.read(matrix, metadata=f"metadata_row_numbers/{name}.csv").obs["cell_type"]
        for name in ("cell_types_sorted", "cell_types")
    )
    assert list(whole[:3]) == ["Memory CD4 T", "B", "Memory CD4 T"]
    assert some[["5", "6"]].dropna().to_dict() == {"6": "Memory CD4 T"}
    obs = lg.read("seuratdisk_factors/seuratdisk_pbmc-small.h5ad").obs
    assert obs["letter.idents"].value_counts().to_dict() == {"A": 53, "B": 27}
    assert lg.read_gene_sets("negative_markers/all_markers.csv") == {
        "B": ["CD79A", "MS4A1", "CD79B"]
    }


@pytest.mark.parametrize(
    ("path", "cell", "place", "placed"),
    [
        ("xenium_controls", "jcccmpde-1", (1303.90, 1345.70), 526),
        ("spatial_coordinates/seu_vz_toy.rds", "112824700230101253", (6670.561, 1196.780), 1046),
    ],
)
def test_positions(path, cell, place, placed):
    adata = lg.read(path)
    np.testing.assert_allclose(adata[cell].obsm["spatial"][0], place, atol=0.005)
    assert np.isfinite(adata.obsm["spatial"][:, 0]).sum() == placed


def test_pooled_donors_keep_their_genes():
    names = ("stim_d1016", "stim_d107")
    pooled = lg.pool({name: lg.read(f"pool_drops_genes/{name}.h5ad") for name in names})
    assert pooled.n_vars == 5997
    scored = lg.lmd(lg.preprocess(pooled), permutations=0, min_cells=5).index
    assert {"CD3E", "CD79A", "CD8B"} <= set(scored)


@pytest.mark.parametrize(
    ("case", "note"),
    [
        ("unlabelled_cells", "80 of 300 cells have no 'sample'"),
        ("pool_drops_genes", "genes are not in every sample's file"),
    ],
)
def test_check_says_what_is_left_out(case, note, monkeypatch, capsys):
    monkeypatch.chdir(case)
    cli.main(["check"])
    assert note in capsys.readouterr().out
