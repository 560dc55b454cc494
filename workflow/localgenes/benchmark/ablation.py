"""Does each of discovery's heuristics earn its place?"""

from unittest.mock import patch

from localgenes.benchmark.power_trials import planted_tests
from localgenes.benchmark.simulation import plant_module, random_halves, some_cells
from localgenes.benchmark.trial import Rows, Run, rows_of
from localgenes.differential.discovery import constants

_WITHOUT = {
    "one size of neighbourhood": {"SHARES": (0.1,)},
    "a third of the centres": {"CENTRES": constants.CENTRES // 3},
    "one threshold for genes": {"CHANCE_Z": constants.LEAST_Z},
    "no least number of genes": {"FEWEST_GENES": 0},
    "no bar from the leading genes": {"PART_OF_LEADERS": 0},
    "no least ratio": {"LEAST_RATIO": 0},
    "equal weights": {"POWER": 0},
}
# Genes and share of the cells: the paper's default, and modules unlike it.
_CASES = ((15, 0.1), (15, 0.04), (15, 0.3), (6, 0.1))


def ablation(run: Run) -> Rows:
    """A planted module at 500 cells a side, with the defaults and without each heuristic."""
    genes, share = _CASES[run.seed % len(_CASES)]
    first, second = random_halves(some_cells(run.raw, 1000, run.seed), run.seed)
    planted = plant_module(first, second, genes=genes, share=share, seed=run.seed)
    rows = []
    for arm, changes in {"default": {}, **_WITHOUT}.items():
        with patch.dict(vars(constants), changes):
            tests = planted_tests(run.search(planted.raw, second), planted.genes)
        rows += rows_of(arm, significant_module=tests["significant"].any())
    return rows
