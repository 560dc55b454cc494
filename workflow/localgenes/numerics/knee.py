"""The knee of a sorted curve."""

import numpy as np


def knee_index(values: np.ndarray) -> int:
    """The position of the point farthest from the chord between the ends; the first on ties."""
    chord = np.linspace(values[0], values[-1], len(values))
    distance = np.abs(values - chord)
    # Rounding must not decide between points that tie, or find a knee in a straight line.
    return int(np.argmax(distance >= distance.max() - 1e-12 * np.abs(values).max()))
