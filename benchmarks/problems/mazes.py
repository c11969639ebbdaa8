"""Random mazes whose goal can be reached."""

import numpy as np
from scipy import ndimage


def maze(size, seed):
    """A fifth of the cells are walls and a twentieth pits. Start and goal are opposite corners."""
    rng = np.random.default_rng([size, seed])
    while True:
        grid = rng.choice(list(".#H"), (size, size), p=(0.75, 0.2, 0.05))
        grid[0, 0], grid[-1, -1] = "S", "G"
        regions, _ = ndimage.label(np.isin(grid, list(".SG")))
        if regions[0, 0] == regions[-1, -1]:
            return "\n".join(map("".join, grid)) + "\n"
