import numpy as np
import pandas as pd
import pytest
from helpers import jaccard
from scipy.spatial.distance import cdist, squareform

import localgenes as lg
from localgenes.differential.condition import Condition
from localgenes.differential.paper.components import Components, compare_conditions, outlying_genes
from localgenes.differential.paper.localfdr import local_fdr
from localgenes.differential.paper.modules import importance, selected_modules
from localgenes.differential.selection import included_genes, select_genes
from localgenes.settings import GeneSelectionSettings, OperatorSettings


def papers_genes(first, second, count, include=()):
    settings = GeneSelectionSettings(variable_genes=count)
    conditions = [Condition(first), Condition(second)]
    return select_genes(conditions, settings, included_genes(conditions, include)).index


@pytest.mark.parametrize(("count", "key"), [(130, "genes"), (500, "genes_ngenes500")])
def test_variable_genes_equal_the_authors(data, count, key):
    raw = lg.read(data / "data/kang_2k.h5ad")
    conditions = [lg.preprocess(raw[raw.obs["condition"] == name]) for name in ("ctrl", "stim")]
    genes = papers_genes(*conditions, count)
    assert set(genes) == set(np.load(data / "reference/dicolo/kang/genes.npz")[key])


def test_included_genes_are_tested_and_unknown_ones_refused(blood):
    usual = papers_genes(blood, blood, 30)
    assert "LYZ" not in usual
    assert set(papers_genes(blood, blood, 30, ["LYZ"])) == {"LYZ", *usual}
    with pytest.raises(lg.InputError, match="Did you mean 'LYZ'"):
        papers_genes(blood, blood, 30, ["Lyz"])
    with pytest.raises(lg.InputError, match="too few genes"):
        papers_genes(blood[:, :400], blood[:, 390:], 30)


def stored_distances(folder, size, condition):
    if size:
        return squareform(
            np.load(folder / f"differential_{size}{condition}.npz")["emd"].astype(float)
        )
    return squareform(np.load(folder / f"emd_{condition}.npz")["emd_authors"])


@pytest.mark.parametrize("size", ["", "ngenes500_"])
@pytest.mark.parametrize("conditions", [("ctrl", "stim"), ("stim", "ctrl")])
def test_components_from_the_stored_distances_equal_the_authors(data, size, conditions):
    folder = data / "reference/dicolo/kang"
    genes = pd.Index(np.load(folder / "genes.npz")["genes_ngenes500" if size else "genes"])
    distances = [stored_distances(folder, size, condition) for condition in conditions]
    ours = compare_conditions(*distances, genes, OperatorSettings())
    theirs = np.load(folder / f"differential_{size}{conditions[0]}.npz")
    values = ours.spectrum["eigenvalue"]
    np.testing.assert_allclose(values, theirs["q_eigenvalues"][: len(values)], rtol=0, atol=1e-6)
    np.testing.assert_allclose(
        abs(ours.genes["loading"][genes]), abs(theirs["q_eigenvectors"][:, 0]), atol=1e-6
    )
    assert ours.spectrum["kept"].sum() == theirs["n_significant"]
    assert (
        jaccard(ours.genes.index[ours.genes["selected"]], genes[theirs["significant_index"]]) >= 0.9
    )


@pytest.mark.parametrize("size", ["", "ngenes500_"])
@pytest.mark.parametrize("condition", ["ctrl", "stim"])
def test_modules_of_the_authors_genes_equal_theirs(data, size, condition):
    folder = data / "reference/dicolo/kang"
    theirs = np.load(folder / f"differential_{size}{condition}.npz")
    distances = pd.DataFrame(stored_distances(folder, size, condition))
    significant = theirs["significant"].astype(bool)
    genes = pd.DataFrame(
        {"selected": significant.any(axis=1), "component": significant.argmax(axis=1) + 1}
    )
    kept = theirs["q_eigenvalues"][: significant.shape[1]]
    spectrum = pd.DataFrame({"eigenvalue": kept, "kept": True}, 1 + np.arange(len(kept)))
    components = Components(genes, spectrum, None)
    ours = selected_modules(components, distances, OperatorSettings())
    ours.sort(key=lambda members: (-round(importance(components, members), 12), -len(members)))
    # The authors can make a module of the genes that the cut left unassigned; we never do.
    ranked = theirs["modules_ranked"] * (theirs["cutree_labels"] > 0)
    expected = [
        set(theirs["significant_index"][ranked == k]) for k in np.unique(ranked[ranked > 0])
    ]
    if (size, condition) == ("ngenes500_", "ctrl"):
        # Their mean leaves out the distance to a module's first gene, which tips one gene out.
        expected[2].add(820)
    assert list(map(set, ours)) == expected


def test_genes_that_coincide_in_one_condition_lead_without_nan():
    rng = np.random.default_rng(0)
    apart = rng.normal(size=(150, 6))
    together = apart.copy()
    together[:15] = 4
    genes = pd.Index([f"g{i}" for i in range(150)])
    found = compare_conditions(
        cdist(together, together), cdist(apart, apart), genes, OperatorSettings()
    )
    assert set(found.genes.index[:15]) == set(genes[:15])
    assert found.genes["selected"][:15].all()
    assert np.isfinite(found.loadings[["loading", "z", "fdr"]]).all(axis=None)


def test_a_flat_spectrum_keeps_no_component_and_still_ranks():
    distances, genes = np.zeros((8, 8)), pd.Index(list("abcdefgh"))
    found = compare_conditions(distances, distances, genes, OperatorSettings())
    assert not found.spectrum["kept"].any()
    assert not found.genes["selected"].any()
    assert list(found.genes["rank"]) == list(range(1, 9))


def test_local_fdr_equals_r_on_the_real_cases(data):
    cases = sorted((data / "reference/locfdr").glob("dicolo_*.npz"))
    assert len(cases) == 11
    for case in map(np.load, cases):
        fdr, expected = local_fdr(case["z"])
        np.testing.assert_allclose(fdr, case["fdr"], rtol=0, atol=0.01)
        assert expected == pytest.approx(case["Efdr"][3], abs=0.01)


@pytest.mark.parametrize("name", ["far_cluster_700", "cauchy_500", "one_outlier_300"])
def test_local_fdr_selects_outliers_and_not_the_bulk(data, name):
    z = np.load(data / f"reference/locfdr/{name}.npz")["z"]
    fdr, expected = local_fdr(z)
    selected = fdr < min(0.2, expected)
    assert selected[abs(z) > 5].all()
    assert not selected[abs(z) < 3].any()


def test_a_sign_with_three_outliers_is_dropped_and_one_with_four_is_kept():
    loading = np.random.default_rng(0).normal(size=400).clip(-2.5, 2.5)
    loading[:7] = [60, 61, 62, 63, -60, -61, -62]
    assert list(np.flatnonzero(outlying_genes(loading, 0.2)[0]["selected"])) == [0, 1, 2, 3]
