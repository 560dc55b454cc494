import os
from pathlib import Path

import matplotlib
import pytest
from hypothesis import settings
from study import programs_of, simulated_study

import localgenes as lg
from localgenes.benchmark.demo import blood_cells

matplotlib.use("agg")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real data sets (data/) and the authors' outputs on them (reference/)."""
    folder = os.environ.get("LOCALGENES_TEST_DATA")
    if not folder:
        pytest.skip("set LOCALGENES_TEST_DATA to the folder of reference data")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def blood_counts():
    return blood_cells()


@pytest.fixture
def clean(blood_counts):
    return blood_counts[:60].copy()


@pytest.fixture(scope="session")
def blood(blood_counts):
    return lg.preprocess(blood_counts)


@pytest.fixture(scope="session")
def study():
    """Simulated samples, their sheet, and their programs."""
    samples, sheet = simulated_study()
    return samples, sheet, programs_of(samples, sheet)
