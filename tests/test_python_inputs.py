"""What Python users hand over, as they have it: the right result, or our own error."""

import inspect

import anndata
import numpy as np
import pandas as pd
import pytest
import scanpy

import localgenes as lg
from localgenes import settings
from localgenes.io.rule_files import write_h5ad

B_CELLS = ["CD79A", "MS4A1", "CD79B", "BANK1"]


@pytest.mark.parametrize("values", ["counts", "scaled", "clipped"])
def test_other_values_than_log_normalized_ones_are_refused(blood, values):
    adata = blood.copy()
    if values == "counts":
        adata.X = adata.layers["counts"]
    else:
        adata.X = adata.X.multiply(np.random.default_rng(0).random(adata.shape) < 0.05).tocsr()
        scanpy.pp.scale(adata, zero_center=False, max_value=10 if values == "clipped" else None)
    for call in (
        lambda: lg.lmd(adata),
        lambda: lg.dicolo(blood, adata),
        lambda: lg.module_activity(adata, {"B": B_CELLS}),
    ):
        with pytest.raises(lg.InputError, match=r"X holds (counts|scaled).*lg\.preprocess"):
            call()


def test_signatures_are_matched_in_any_case_and_not_scored_from_a_few_genes(blood):
    sets = {
        "right": B_CELLS,
        "mouse": ["CD79A", *(gene.capitalize() for gene in B_CELLS[1:])],
        "mostly missing": ["CD79A", "X1", "X2"],
    }
    activity = lg.module_activity(blood, sets)
    assert list(activity["mouse"]) == list(activity["right"])
    assert activity["mostly missing"].isna().all()
    assert list(lg.locate_modules(blood, sets, activity)["localized"]) == [True, True, False]
    with pytest.raises(lg.InputError, match="lack most genes of every module"):
        lg.module_activity(blood, {"one": sets["mostly missing"]})


def test_backed_objects_give_the_same_results(blood_counts, blood, tmp_path):
    for name, adata in (("raw", blood_counts), ("ready", blood)):
        write_h5ad(adata.copy(), tmp_path / f"{name}.h5ad")
    raw, ready = (anndata.read_h5ad(tmp_path / f"{n}.h5ad", backed="r") for n in ("raw", "ready"))
    assert (lg.preprocess(raw).X != blood.X).nnz == 0
    assert (lg.pool({"a": raw}).X != blood_counts.X).nnz == 0
    assert lg.subset_cells(raw, column="cell_type", values="CD19+ B").n_obs == 95
    markers = lg.lmd(blood, permutations=1000)
    pd.testing.assert_frame_equal(lg.lmd(ready, permutations=1000), markers, check_index_type=False)
    assert list(lg.find_modules(ready, markers).index) == list(
        lg.find_modules(blood, markers).index
    )


def test_repeated_gene_names_get_suffixes_or_our_own_error(blood_counts, blood):
    raw, ready = blood_counts.copy(), blood.copy()
    raw.var_names = ready.var_names = ["same", "same", *raw.var_names[2:]]
    for adata in (lg.preprocess(raw), lg.pool({"a": raw[:9], "b": raw[9:]})):
        assert list(adata.var_names[:2]) == ["same", "same-1"]
    assert raw.var_names[1] == "same"
    with pytest.raises(lg.InputError, match="gene names repeat: 'same'"):
        lg.lmd(ready)


def test_labels_may_be_an_array(blood):
    activity, labels = lg.module_activity(blood, {"B": B_CELLS}), blood.obs["cell_type"]
    for given in (labels.to_numpy(), list(labels), labels[::-1]):
        table = lg.module_cell_types(activity, given)
        assert list(table.loc[table["specific"], "label"]) == ["CD19+ B"]
    with pytest.raises(lg.InputError, match="a label for each of the 700 cells"):
        lg.module_cell_types(activity, ["B"])


def test_resamples_give_each_modules_stability(blood):
    markers = lg.lmd(blood, permutations=0)
    expected = lg.find_modules_in_detail(blood, markers, resamples=2).summary["stability"]
    found = lg.find_modules(blood, markers, resamples=2).groupby("module")["stability"].first()
    assert list(found) == list(expected)


def test_one_misspelt_label_is_an_error(blood_counts):
    with pytest.raises(lg.InputError, match=r"'CD19\+ b'.*Did you mean 'CD19\+ B'"):
        lg.subset_cells(blood_counts, column="cell_type", values=["Dendritic", "CD19+ b"])


def test_cells_without_counts_are_dropped(blood_counts, blood):
    empty = blood_counts[:5].copy()
    empty.X, empty.obs_names = empty.X * 0, list("abcde")
    found = lg.preprocess(anndata.concat([empty, blood_counts]))
    assert list(found.obs_names) == list(blood.obs_names)
    np.testing.assert_array_equal(found.obsm["X_pca"], blood.obsm["X_pca"])


def test_the_cell_cycle_is_not_called_from_three_genes(blood):
    with pytest.raises(lg.InputError, match="needs 10 of each"):
        lg.cell_cycle(blood)


def test_figures_take_an_anndata(blood):
    figure = lg.pl.genes(blood, ["CD3D", "LYZ"], show=False)
    assert [axes.get_title() for axes in figure.axes[:2]] == ["CD3D", "LYZ"]
    activity = lg.module_activity(blood, {"B": B_CELLS})
    drawn = lg.pl.activity(blood, activity, show=False).axes[0].collections[0].get_offsets()
    last = lg.cell_layout(blood).iloc[np.argsort(activity["B"].to_numpy(), kind="stable")[-1]]
    np.testing.assert_allclose(drawn[-1], last)
    with pytest.raises(lg.InputError, match="Did you mean 'CD3D'"):
        lg.pl.genes(blood, "cd3d")


def test_results_go_into_an_anndata_that_can_be_saved(blood, blood_counts, tmp_path):
    markers = lg.lmd(blood)
    modules = lg.find_modules(blood, markers)
    activity, programs = lg.module_activity(blood, modules), lg.find_programs(blood)
    adata = blood_counts[::-1].copy()
    adata.obs["module_99"] = 1
    lg.annotate(adata, markers=markers, modules=modules, activity=activity, programs=programs)
    write_h5ad(adata, tmp_path / "a.h5ad")
    stored = anndata.read_h5ad(tmp_path / "a.h5ad")
    assert list(stored.obs["module_2"]) == list(activity[2][::-1])
    assert list(stored.obs["program_1"]) == list(programs.activity[1][::-1])
    assert stored.var["lmd_module"].dropna().to_dict() == modules["module"].to_dict()
    assert stored.var["lmd_score"].dropna().to_dict() == markers["score"].to_dict()
    assert "module_99" not in stored.obs
    for result in (
        programs,
        lg.lmd_with_profiles(blood),
        lg.find_modules_in_detail(blood, markers),
    ):
        assert len(repr(result).splitlines()) <= 12


@pytest.mark.parametrize(
    ("function", "group"),
    [
        (lg.read, settings.ReadSettings),
        (lg.preprocess, settings.PreprocessSettings),
        (lg.cell_graph, settings.GraphSettings),
        (lg.lmd, settings.LmdSettings),
        (lg.find_modules_in_detail, settings.ModuleSettings),
        (lg.find_programs, settings.ProgramSettings),
        (lg.dicolo, settings.DicoloSettings),
        (lg.enrich, settings.TermSettings),
    ],
)
def test_settings_are_real_keywords_with_the_configs_defaults(function, group):
    parameters = inspect.signature(function).parameters
    assert group.among({name: own.default for name, own in parameters.items()}) == group()
    with pytest.raises(lg.InputError, match="'no_such' is not a setting"):
        function(None, no_such=1)
