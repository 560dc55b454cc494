"""The report of a study of 20 samples and two contrasts, in a browser that is offline."""

import io
import shutil

import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from helpers import snakemake, write_project
from playwright.sync_api import expect, sync_playwright
from scipy import sparse

from localgenes.io.rule_files import read_table, write_h5ad
from localgenes.plotting.modules import top_terms
from localgenes.report.changes import _of_comparison

ODD_GENE, ODD_TYPE, ODD_TITLE = '=$<b>"x"', "<b>B</b> & co", "</title><b>It's</b> a study"
LONG_TERM = "</script><b>RESPONSE</b>_" + "_".join(["OF_A_VERY_LONG_NAME"] * 6)
TYPES = [ODD_TYPE, *(f"type {k}" for k in range(1, 8))]
MARKERS = [ODD_GENE, *(f"m{k}" for k in range(1, 400))]
RESPONSE = [f"r{k}" for k in range(30)]
GENES = [*MARKERS, *RESPONSE, *(f"g{k}" for k in range(900)), "rare", "silent"]


def sample(seed, cells, is_treated):
    """Eight types. In half of the cells of type 1, treatment turns a response on."""
    rng, kind = np.random.default_rng(seed), np.arange(cells) % 8
    responds = is_treated & (kind == 1) & (np.arange(cells) % 16 < 8)
    rates = np.column_stack(
        [
            0.01 + 1.5 * (kind[:, None] == np.arange(400) // 50),
            np.tile(0.02 + 3 * responds[:, None], 30),
            np.tile(np.geomspace(0.05, 3, 900), (cells, 1)),
            np.zeros((cells, 2)),
        ]
    )
    counts = rng.poisson(rates * rng.lognormal(0, 0.2, (cells, 1)))
    counts[0, -2] = seed == 0
    obs = pd.DataFrame({"cell_type": np.array(TYPES)[kind]}, [f"c{k}" for k in range(cells)])
    return AnnData(sparse.csr_matrix(counts, dtype=np.float32), obs, pd.DataFrame(index=GENES))


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    if not shutil.which("chromium"):
        pytest.skip("chromium is not on the PATH")
    folder, rows = tmp_path_factory.mktemp("report"), []
    for k in range(20):
        condition, donor = ("treated", "control")[k % 2], f"donor {k // 2}"
        write_h5ad(sample(k, 320 if k < 2 else 96, k % 2 == 0), folder / f"{k}.h5ad")
        row = {"sample": f"s{k}", "path": f"{k}.h5ad", "condition": condition, "donor": donor}
        rows.append(row | {"age": 20 + k // 2})
    sets = {LONG_TERM: RESPONSE, **{f"part {k}": RESPONSE[k : k + 12] for k in range(14)}}
    (folder / "sets.gmt").write_text(
        "".join("\t".join([name, "", *genes]) + "\n" for name, genes in sets.items())
    )
    write_project(
        folder,
        rows,
        title=ODD_TITLE,
        genes=["r1", "m60"],
        contrasts={
            "drug": {"conditions": ["treated", "control"], "include": ["silent"]},
            "ageing": {"trait": "age", "adjust": ["condition"]},
        },
        enrichment={"gene_sets": {"own": "sets.gmt"}},
        dicolo={"variable_genes": 40, "metacells": 60, "holdout": 0.25},
        modules={"resamples": 0},
    )
    snakemake(folder, "--configfile", "my.yaml")
    return folder / "results"


@pytest.fixture(scope="module")
def browser(results):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser, results):
    permissions = ["clipboard-read", "clipboard-write"]
    page, faults = browser.new_page(offline=True, permissions=permissions), []
    address = (results / "report.html").as_uri()
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda own: own.url.startswith((address, "data:")) or faults.append(own.url))
    page.goto(address)
    page.wait_for_selector("body[data-ready]")
    yield page
    assert page.locator("b").count() == 0
    assert faults == []
    page.close()


@pytest.fixture
def response(page, results):
    """The response's entry, opened from the findings."""
    number = read_table(results / "programs/genes.tsv").loc["r0", "program"]
    page.click(f"#findings a[href='#program-{number}']")
    return page.locator(f"#program-{number}")


def downloaded(page, holder):
    with page.expect_download() as download:
        holder.get_by_role("button", name="Download").first.click()
    return download.value.path().read_text()


def dark_pixels(entry):
    return entry.locator("canvas").evaluate_all(
        """maps => maps.map(map => map.getContext("2d").getImageData(0, 0, 500, 500).data
            .filter((value, at, all) => at % 4 == 2 && all[at + 1] && value < 60).length)"""
    )


def test_it_opens_with_what_changes_in_which_cells_and_donors(page):
    assert page.title().startswith(f"{ODD_TITLE}, ")
    assert page.inner_text("h1") == ODD_TITLE
    change = page.locator("#findings li").first.inner_text()
    assert change.startswith("r")
    assert "-fold in type 1 cells, in 10 of 10 donors" in change
    assert "No program changes significantly from the lowest age" in page.inner_text("#findings")
    cautions = page.inner_text("#cautions")
    assert "s19 (96). Their cells still count in the programs and the contrasts" in cautions
    assert "A step warned: Not detected in one condition" in cautions


def test_an_entry_has_all_genes_each_donor_and_each_conditions_map(page, response, results):
    genes = read_table(results / "programs/genes.tsv")["program"]
    expected = list(genes.index[genes == genes["r0"]])
    assert response.locator("button.gene").all_inner_texts() == expected
    heading = response.locator("h4", has_text="genes").first
    assert downloaded(page, heading).split() == expected
    heading.get_by_role("button", name="Copy").click()
    expect(heading).to_contain_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()").split() == expected
    assert response.locator(".map .key").all_inner_texts() == ["cell types", "control", "treated"]
    _, control, treated = dark_pixels(response)
    assert treated > 50 * (control + 1)
    assert {f"donor {k}" for k in range(10)} <= set(
        response.locator("svg text").all_text_contents()
    )
    values = downloaded(page, response.locator("h4", has_text="Each sample"))
    stored = read_table(results / "programs/by_sample.tsv").loc[genes["r0"], "level"]
    np.testing.assert_allclose(pd.read_csv(io.StringIO(values), sep="\t")["level"], stored, 1e-3)


def test_a_condition_has_one_colour_and_modules_have_their_own_names(page, response):
    page.click("#findings a[href^='#contrast-1a']")
    for entry in (response, page.locator("#contrast-1 .entry[open]")):
        dots = entry.locator("circle").evaluate_all(
            "dots => dots.map(dot => [dot.textContent, dot.getAttribute('fill')])"
        )
        colours = {(int(name[1:].split(":")[0]) % 2, colour) for name, colour in dots}
        assert colours == {(0, "#d55e00"), (1, "#0072b2")}
    _, treated, control = dark_pixels(page.locator("#contrast-1 .entry[open]"))
    assert treated > 50 * (control + 1)
    names = page.locator(".entry > summary strong").all_text_contents()
    assert len(set(names)) == len(names)
    assert any("(module treated-1)" in name for name in names)


def test_the_search_knows_every_gene(page, results):
    markers = read_table(results / "lmd/s1/genes.tsv")
    selected = markers.index[markers["selected"]]
    assert len(selected) > 300
    found = page.locator("#found")
    for gene, text in {
        selected[-1]: f"s1 selected marker {len(selected)}",
        ODD_GENE: "(program)",
        "rare": "s0 not scored: detected in too few cells",
        "silent": "all samples together not scored: not detected",
    }.items():
        page.fill("#search", gene.upper())
        expect(found.locator("h3")).to_have_text(gene)
        assert text in " ".join(found.inner_text().split())
        assert found.locator("canvas").count() == 2
    page.fill("#search", "no such")
    expect(found).to_contain_text("No gene of the data")


def test_a_samples_modules_and_scores_are_whole(page, results):
    page.click("nav a[href='#sample-2']")
    own, markers = page.locator("#sample-2"), read_table(results / "lmd/s1/genes.tsv")
    assert own.locator(".entry").count() == len(read_table(results / "lmd/s1/module_summary.tsv"))
    table = own.locator("[data-scores] .table")
    rows = pd.read_csv(io.StringIO(downloaded(page, table)), sep="\t")
    assert list(rows["gene"]) == ["'" * (gene == ODD_GENE) + gene for gene in markers.index]
    table.get_by_label("Next").click()
    expect(table.locator("tbody td").first).to_have_text(markers.index[10])
    table.locator("input").fill("<b>")
    expect(table.locator("tbody td").first).to_have_text(ODD_GENE)


def test_figures_enlarge_and_empty_ones_are_not_shown(page, response, results):
    for small in (page.locator("#favourites img"), response.locator("canvas").first):
        small.click()
        large = page.locator("dialog img, dialog canvas")
        assert large.bounding_box()["width"] > 1.5 * small.bounding_box()["width"]
        page.keyboard.press("Escape")
    # The control sample's modules match no gene set.
    assert (results / "lmd/s1/figures/enrichment.png").exists()
    counts = [page.locator(f"#sample-{k} img[alt=enrichment]").count() for k in (1, 2)]
    assert counts == [1, 0]
    assert page.locator("figure img").count() == page.locator("figcaption").count()


def test_on_a_tablet_there_is_a_menu_and_nothing_is_squeezed_or_silently_cut(page, response):
    page.set_viewport_size({"width": 768, "height": 1024})
    sets = response.locator(".table").last
    sets.scroll_into_view_if_needed()
    expect(sets.locator("td.name").first).to_have_text(LONG_TERM)
    assert sets.locator("td.list").first.bounding_box()["width"] > 200
    assert page.evaluate("document.documentElement.scrollWidth") <= 768
    page.set_viewport_size({"width": 480, "height": 1024})
    expect(response.locator(".hint").first).to_be_visible()
    page.set_viewport_size({"width": 768, "height": 1024})
    page.get_by_role("button", name="Menu").click()
    page.get_by_role("link", name="Methods").click()
    expect(page.locator("#methods h2")).to_be_in_viewport()


def test_paper_has_every_row_column_and_folded_sample(page, results):
    page.set_viewport_size({"width": 700, "height": 1000})
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.locator("details:not([open])").count() == 0
    assert page.locator("[data-table=quality] .on-paper tbody tr:visible").count() == 20
    assert page.locator("#sample-2 .entry .gene:visible").count() == len(
        read_table(results / "lmd/s1/modules.tsv")
    )
    assert page.evaluate(
        "[...document.querySelectorAll('td')].every(td => td.getBoundingClientRect().right <= 701)"
    )
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    assert page.locator("#sample-2[open]").count() == 0


def test_the_methods_have_the_contrasts_settings_and_full_references(page):
    methods = page.inner_text("#methods")
    assert "Samples with at least 200 cells" in methods
    assert "'ageing' followed age, with the programs adjusted for condition" in methods
    assert "with silent always among" in methods
    assert (
        page.locator("#methods li").count() == page.locator("#methods a[href*='doi.org']").count()
    )


def test_the_figure_of_gene_sets_leaves_no_significant_result_blank():
    rows = [(1, f"own {k}", 1e-9) for k in range(3)] + [(1, "both", 1e-4), (2, "both", 1e-6)]
    table = pd.DataFrame(rows, columns=["module", "term", "q_value"]).eval("p_value = q_value")
    assert list(top_terms(table).query("term == 'both'")["module"]) == [2, 1]


def test_a_programs_heading_is_true_of_its_change():
    rows = [
        (1, "colocalization", 0.1, 0.02, 0.12),
        (1, "share", 0.06, 0.004, 0.064),
        (2, "level", 0.3, 8, 8.3),
        (3, "colocalization", -0.1, 0.2, 0.1),
    ]
    changes = pd.DataFrame(rows, columns=["program", "measure", "effect", "reference", "compared"])
    changes = changes.assign(cells="all", p_value=0.01, q_value=0.01, significant=True, note="")
    programs = pd.DataFrame({"name": list("abc"), "cell_type": None, "gene_set": None}, [1, 2, 3])
    _, *findings = _of_comparison(changes.assign(donors=None), programs, "here")
    assert [(own.text, own.items[0].name) for own in findings] == [
        ("Higher:", "a"),
        ("1 change of less than 1.5-fold:", "b"),
        ("1 change only in how tightly a program's genes are co-expressed:", "c"),
    ]
    assert findings[0].items[0].text.startswith("goes from being on in 0.4% to 6.4% of all cells")
