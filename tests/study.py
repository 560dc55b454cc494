"""A simulated study whose programs and changes are known."""

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

import localgenes as lg

TYPES = ["A", "B/b", "C"]
PROGRAMS = {
    name: [f"{name}{k}" for k in range(20)]
    for name in ("a", "b", "c", "state", "response", "private")
}
GENES = [*(gene for genes in PROGRAMS.values() for gene in genes), *(f"g{k}" for k in range(280))]


def simulated_sample(seed, cells=150, response=0.1, private=False, types=(0.4, 0.3, 0.3)):
    """Three types, a state of a third of type A, and a response in a share of all cells."""
    rng = np.random.default_rng(seed)
    kind = rng.choice(3, cells, p=types)
    on = np.column_stack(
        [
            *(kind == k for k in range(3)),
            (kind == 0) & (rng.random(cells) < 1 / 3),
            rng.random(cells) < response,
            private & (rng.random(cells) < 0.5),
        ]
    )
    rates = np.tile(np.append(np.full(120, 0.03), np.geomspace(0.05, 10, 280)), (cells, 1))
    rates[:, :120] += on.repeat(20, axis=1) * (1.2 * rng.lognormal(0, 0.1, 6)).repeat(20)
    counts = rng.poisson(rates * rng.lognormal(0, 0.3, (cells, 1)))
    obs = pd.DataFrame(
        {"cell_type": np.array(TYPES)[kind], "responds": np.where(on[:, 4], "yes", "no")},
        [f"c{k}" for k in range(cells)],
    )
    obs["state"] = on[:, 3]
    return AnnData(sparse.csr_matrix(counts, dtype=np.float32), obs, pd.DataFrame(index=GENES))


def simulated_study():
    """Four donors at three doses, which raise the response. Donor d0 has a program of its own."""
    samples, rows = {}, {}
    for donor in range(4):
        for step, dose in enumerate(("none", "low", "high")):
            name = f"d{donor}_{dose}"
            samples[name] = simulated_sample(
                10 * donor + step, response=(0.1, 0.4, 0.8)[step], private=donor == 0
            )
            rows[name] = {
                "condition": dose,
                "donor": f"d{donor}",
                "dose": 2.5 * step,
                "batch": "xy"[(donor + step) % 2],
            }
    return samples, pd.DataFrame.from_dict(rows, orient="index")


def programs_of(samples, sheet=None, **settings):
    donors = sheet["donor"].to_dict() if sheet is not None and "donor" in sheet else None
    return lg.find_programs(lg.preprocess(lg.pool(samples, donors)), **settings)


def real_study(data, name):
    raw = lg.read(data / f"data/{name}.h5ad")
    samples = lg.split(raw, "sample")
    columns = raw.obs.columns.intersection(["condition", "donor", "severity"])
    return samples, pd.DataFrame({key: own.obs[columns].iloc[0] for key, own in samples.items()}).T
