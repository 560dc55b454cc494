import gzip
import hashlib
import http.server
import threading

import numpy as np
import pytest
from helpers import snakemake, write_project
from scipy.stats import false_discovery_control, hypergeom

import localgenes as lg
from localgenes.io.download import download

GMT = "B cells\tabout\tCD79A\tMS4A1\nT cells\t\tCD3D\tCD3E\tCD2\n"
SETS = {"B cells": ["CD79A", "MS4A1"], "T cells": ["CD3D", "CD3E", "CD2"]}


def test_p_values_equal_scipys_and_q_counts_sets_with_no_hit():
    rng, genes = np.random.default_rng(0), [f"g{k}" for k in range(600)]
    sets = {f"s{k}": set(rng.choice(genes, rng.integers(15, 60))) for k in range(200)}
    background, module = set(genes[:400]), set(genes[:10]) | sets["s0"]
    ours = lg.enrich({"m": module}, sets, background).set_index("term")
    query = module & background
    expected = [
        hypergeom.sf(len(query & s) - 1, 400, len(s & background), len(query))
        for s in sets.values()
    ]
    assert 0 < len(ours) < 200
    np.testing.assert_allclose(
        ours["p_value"].reindex(list(sets), fill_value=1), expected, rtol=1e-12
    )
    np.testing.assert_allclose(
        ours["q_value"].reindex(list(sets), fill_value=1), false_discovery_control(expected)
    )
    assert ours.index[0] == "s0"


def test_a_module_of_stimulated_blood_is_enriched_for_the_interferon_response(data):
    adata = lg.preprocess(lg.read(data / "data/kang_ifnb.h5ad"))
    markers = lg.lmd(adata, permutations=0)
    table = lg.enrich(
        lg.find_modules(adata, markers), data / "data/genesets/hallmark.human.gmt", markers.index
    )
    best = table.sort_values("p_value").iloc[0]
    assert "INTERFERON" in best["term"]
    assert best["q_value"] < 1e-10


def test_no_modules_and_no_hits_give_headers_and_other_names_an_error():
    background = ["CD3D", "CD3E", "CD2", "LYZ"]
    for modules in ({}, {"m": ["LYZ"]}):
        table = lg.enrich(modules, SETS, background)
        assert table.empty
        assert {"module", "term", "p_value", "q_value"} <= set(table)
    for names in (["Cd3d", "Cd3e"], ["ENSG00000167286", "ENSG00000198851"]):
        with pytest.raises(lg.InputError, match="Ensembl identifiers, or be of another species"):
            lg.enrich({"m": names}, SETS, names)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.gmt", GMT.encode()),
        ("a.gmt.gz", gzip.compress(GMT.encode(), mtime=0)),
        ("a.gmt", ("\ufeff" + GMT.replace("\n", "\t\t\r\n\r\n").replace("\tCD", "\t CD")).encode()),
        ("a.gmt", GMT.replace("\t", ";").encode()),
        ("a.gmt", GMT.replace("\t", ",").replace("about", '"about, more"').encode()),
        (
            "a.csv",
            b"Cell Type,Gene\nB cells,CD79A\nB cells,MS4A1\n,\nT cells,CD3D\nT cells,CD3E\nT cells,CD2\n",
        ),
    ],
)
def test_gene_sets_as_people_save_them(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert lg.read_gene_sets(tmp_path / name) == SETS


@pytest.fixture
def server():
    """A local server that plays `replies` in turn: a status, a body, and the length that it claims."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            served.paths.append(self.path)
            status, body, length = served.replies.pop(0)
            self.send_response(status)
            self.send_header("Content-Length", length)
            self.end_headers()
            self.wfile.write(body.encode())

    served = http.server.HTTPServer(("127.0.0.1", 0), Handler)
    served.paths, served.url = [], f"http://127.0.0.1:{served.server_port}"
    threading.Thread(target=served.serve_forever, daemon=True).start()
    yield served
    served.shutdown()
    served.server_close()


def test_the_download_rule_retries_and_records_the_checksum(server, tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    server.replies = [(503, "", 0), (200, GMT[:30], len(GMT)), (200, GMT, len(GMT))]
    (tmp_path / "a.h5ad").touch()
    enrichment = {"download": ["hallmark"], "species": "mouse", "mirror": server.url}
    write_project(tmp_path, [{"sample": "a", "path": "a.h5ad"}], enrichment=enrichment)
    snakemake(tmp_path, "prepare", "--configfile", "my.yaml")
    name = "2024.1.Mm/mh.all.v2024.1.Mm.symbols.gmt"
    assert server.paths == [f"/{name}"] * 3
    assert (tmp_path / "resources/downloads" / name).read_text() == GMT
    recorded = (tmp_path / f"resources/downloads/{name}.sha256").read_text()
    assert recorded.split()[0] == hashlib.sha256(GMT.encode()).hexdigest()


@pytest.mark.parametrize(
    ("reply", "message"),
    [((404, "", 0), "could not be fetched.*404"), ((200, "<p>Log in</p>", 13), "no gene set")],
)
def test_a_failed_download_leaves_nothing(server, tmp_path, monkeypatch, reply, message):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    server.replies = [reply]
    with pytest.raises(lg.InputError, match=message):
        download(server.url, tmp_path / "a.gmt", validate=lg.read_gene_sets)
    assert list(tmp_path.iterdir()) == []
