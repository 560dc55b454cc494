"""Markers as a biologist expects them: common genes, housekeeping, headlines, and other samples."""

import numpy as np
import pandas as pd
import pytest
from helpers import named
from scipy import stats
from study import PROGRAMS, simulated_sample

import localgenes as lg
from localgenes.markers.eligible import leading_genes
from localgenes.modules.across import summarize_across
from localgenes.modules.compare import module_percentiles
from localgenes.preprocessing.pca import principal_components


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("baron_mouse", "Ins1 Ins2 Gcg Sst"),
        ("joost_epidermis", "Krt14 Krt10"),
        ("pbmc3k", "LYZ CD3D"),
        ("kang_ifnb", "ISG15 LYZ CD3D"),
    ],
)
def test_common_markers_are_selected_and_ribosomal_genes_stay_out_of_modules(data, name, expected):
    adata = lg.preprocess(lg.read(data / f"data/{name}.h5ad"))
    markers = lg.lmd(adata)
    found = markers.loc[expected.split()]
    assert (found["selected"] & ~found["housekeeping"] & (found["q_value"] < 0.05)).all()
    common = markers.query(f"selected and n_cells > {adata.n_obs / 2} and not housekeeping")
    assert (common["q_value"] < 0.05).mean() > 0.95
    genes = lg.find_modules(adata, markers).index.str.upper()
    assert genes.str.fullmatch(r"RP[LS]\d+A?|B2M|MALAT1|EEF1A1").mean() < 0.01


def test_a_gene_in_every_cell_is_a_marker_only_if_its_level_differs_widely():
    raw = simulated_sample(0, 600)
    counts, in_a = raw.X.toarray(), (raw.obs["cell_type"] == "A").to_numpy()
    counts[:, -2:] = np.random.default_rng(0).poisson(np.where(in_a[:, None], [400, 40], 12)) + 1
    markers = lg.lmd(lg.preprocess(named(counts))).loc[["g398", "g399"]]
    assert list(markers["n_cells"]) == [600, 600]
    assert (markers["q_value"] < 0.05).all()
    assert list(markers["housekeeping"]) == [False, True]


def test_common_genes_that_follow_only_depth_are_not_markers(blood_counts):
    rng, counts = np.random.default_rng(0), blood_counts.X.toarray()
    depth = counts.sum(axis=1) / np.median(counts.sum(axis=1))
    decoys = rng.poisson(np.outer(depth, np.geomspace(0.8, 8, 100)))
    markers = lg.lmd(lg.preprocess(named(np.hstack([counts, decoys]))))
    p_values = markers.loc[[f"g{765 + k}" for k in range(100)], "p_value"]
    assert (p_values < 0.05).sum() <= stats.binom.ppf(0.99, 100, 0.05)


@pytest.mark.parametrize("key", ["X_other", "X_pca"])
def test_noise_that_built_a_supplied_embedding_is_not_significant_on_it(key):
    noise = np.random.default_rng(0).poisson(np.geomspace(0.05, 1, 1200), (800, 1200))
    adata = lg.preprocess(named(noise.astype(float)), variable_genes=300)
    others = np.flatnonzero(~adata.var["highly_variable"])[::4]
    adata.obsm[key] = principal_components(adata.X[:, others], 20).coordinates
    graph = lg.cell_graph(adata, embedding=key)
    assert (lg.lmd(adata, graph=graph, cross_fit=False)["q_value"] < 0.05).sum() > 50
    assert not (lg.lmd(adata, graph=graph)["q_value"] < 0.05).any()


def test_the_default_graph_gives_one_result_whether_or_not_it_is_passed(blood_counts):
    adata = lg.preprocess(blood_counts, variable_genes=300)
    pd.testing.assert_frame_equal(lg.lmd(adata), lg.lmd(adata, graph=lg.cell_graph(adata)))


def test_each_gene_has_a_score_or_a_reason(blood):
    markers = lg.lmd(blood, permutations=0, min_cells=30, max_share=0.5)
    reasons = lg.unscored_genes(blood, markers)["reason"]
    detected = (blood.to_df() > 0).sum()
    assert sorted([*markers.index, *reasons.index]) == sorted(blood.var_names)
    assert set(reasons.index[reasons.str.contains("max_share")]) == set(
        detected.index[detected >= 350]
    )
    assert set(reasons.index[reasons.str.contains("min_cells")]) == set(
        detected.index[detected <= 30]
    )


def test_modules_and_headlines_leave_out_genes_that_fail_their_test(blood):
    markers = lg.lmd(blood)
    modules = lg.find_modules(blood, markers)
    count = modules["module"].nunique()
    assert list(modules.loc[leading_genes(markers, modules, count), "module"]) == [
        *range(1, count + 1)
    ]
    failed = modules.index[modules["module"] == 1]
    markers.loc[failed, "q_value"] = 0.2
    again = lg.find_modules(blood, markers)
    assert not again.index.isin(failed).any()
    assert not leading_genes(markers, again, 30).isin(failed).any()


@pytest.mark.parametrize(
    ("response", "unscored", "only_in", "share"),
    [(1, {}, None, 1), (0, {}, "ctrl", np.nan), (0, {"small": "stim"}, None, np.nan)],
)
def test_a_module_is_only_in_one_condition_if_the_other_was_scored_and_lacks_it(
    response, unscored, only_in, share
):
    sets, tables, percentiles = {"m": PROGRAMS["response"]}, [], []
    for seed, (name, on) in enumerate({"ctrl": 0.2, "stim": response}.items()):
        adata = lg.preprocess(simulated_sample(seed, 400, on))
        tables += [
            lg.locate_modules(adata, sets, lg.module_activity(adata, sets)).assign(sample=name)
        ]
        percentiles += [module_percentiles(adata, sets)]
    conditions = {"ctrl": "ctrl", "stim": "stim"} | unscored
    row = summarize_across(pd.concat(tables), pd.concat(percentiles), conditions).loc["m"]
    assert row["localized_in"] == "ctrl"
    assert row["only_in_condition"] == only_in
    assert row["share:ctrl"] == pytest.approx(0.2, abs=0.04)
    assert row["share:stim"] == pytest.approx(share, abs=0.03, nan_ok=True)
