"""Discovery's tuned constants. They decide what is found, and never whether a test is valid.

The trial `ablation` takes each heuristic away in turn; docs/validation.md has its results.
"""

# The map of the cells. Beyond so many cells, modules in a hundredth of them are still clear.
MOST_CELLS = 20_000
PCS = 10  # the paper's
NEIGHBORS = 10  # the paper's

# The scan. Each centre has a neighbourhood of each of these shares of every sample. One size alone
# misses modules that are much smaller or larger, and fewer centres miss the faint ones.
CENTRES = 300
SHARES = (0.04, 0.15)
# A gene votes for a neighbourhood with what its z-score has above this.
LEAST_Z = 2.5
# Per condition. Past the fewest only `STRONG` ones are taken, since chance modules take from the real
# ones' share of the error rate. The most bounds the time.
FEWEST_SEEDS, MOST_SEEDS = 6, 20

# A module's genes. Of some ten thousand genes, a few pass `CHANCE_Z` by chance.
CHANCE_Z = 3.5
# No gene of a faint module passes that alone, so a module takes the best few in any case...
FEWEST_GENES = 12
# ...unless they have under this part of its leaders' z-score, or a small clear module would be padded.
PART_OF_LEADERS = 0.5
# More are hard to read, and add nothing to the test.
MOST_GENES = 50

# A gene counts only with this many times its z-score in the other condition. Markers of the cells that
# carry a module would otherwise dilute it to the test's margin.
LEAST_RATIO = 2

# A cell's chance of being on is at least this, so its own genes can outvote its ten neighbours.
FLOOR = 0.02

# A candidate's share of the error rate grows steeply with its strength, because a faint real module
# is only about twice as strong as a chance one. It stops growing where chance ones end, or one huge
# module would leave nothing for the others.
POWER = 4
STRONG = 20
