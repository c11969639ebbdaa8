"""Values drawn on a maze."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from dqnlab.envs.grids import Cell, Layout
from dqnlab.palette import CELLS, ERRORS, VALUES, value_colours

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.colors import Colormap
    from matplotlib.figure import Figure
    from matplotlib.image import AxesImage

MOST_LABELLED = 14  # cells to a side; beyond this only the colours are drawn


def draw_values(
    figure: "Figure", layout: Layout, learned: np.ndarray, exact: np.ndarray, arrows: str
) -> None:
    """Learned values and greedy moves beside the exact ones. Both are [cells, actions]."""
    panels = _panels(figure, layout, 3)
    reach = layout.reachable.ravel()
    limit = max(np.abs(q.max(axis=1)[reach]).max() for q in (learned, exact))
    titles = "Learned: max Q and the greedy move", "Exact: max Q* and every best move"
    for axes, q, title in zip(panels, (learned, exact), titles, strict=False):
        best = np.isclose(q, q.max(axis=1, keepdims=True), rtol=1e-9, atol=0)
        marks = ["".join(arrows[a] for a in np.flatnonzero(row)) for row in best]
        image = _draw_grid(axes, layout, q.max(axis=1), limit, VALUES, "{:z.3f}", marks)
        axes.set_title(title)
    figure.colorbar(image, ax=panels[1], label="value", shrink=0.8)
    error = learned.max(axis=1) - exact.max(axis=1)
    limit = max(np.abs(error[reach]).max(), 0.1 * limit)
    image = _draw_grid(panels[2], layout, error, limit, ERRORS, "{:+z.3f}")
    panels[2].set_title("Learned minus exact: orange is too high")
    figure.colorbar(image, ax=panels[2], label="error", shrink=0.8)


def draw_bias_map(figure: "Figure", layout: Layout, bias: dict[str, np.ndarray]) -> None:
    """Each arm's bias at each reachable cell."""
    panels = _panels(figure, layout, len(bias))
    limit = max(np.abs(values).max() for values in bias.values())
    for axes, (arm, values) in zip(panels, bias.items(), strict=True):
        cells = np.zeros(layout.grid.size)
        cells[layout.reachable.ravel()] = values
        image = _draw_grid(axes, layout, cells, limit, ERRORS, "{:+z.2f}")
        axes.set_title(f"{arm}: mean {values.mean():+.3f}", parse_math=False)
    figure.colorbar(image, ax=panels, label="max Q minus the return earned", shrink=0.8)
    figure.suptitle("Where each arm overestimates (orange), over the second half of the updates")


def draw_paths(
    figure: "Figure",
    layout: Layout,
    arms: dict[str, np.ndarray],
    exact: np.ndarray,
    path_of: Callable[[np.ndarray], list[Cell]],
) -> None:
    """Each arm's last values and greedy paths, from its Q: [seeds, cells, actions]."""
    from matplotlib.cm import ScalarMappable
    from matplotlib.colors import ListedColormap, Normalize

    every = {**arms, "the truth": exact[np.newaxis]}
    values = {name: np.median(q.max(axis=2), axis=0) for name, q in every.items()}
    reach = layout.reachable.ravel()
    lowest = min(0, *(x[reach].min() for x in values.values()))
    highest = float(np.clip(max(x[reach].max() for x in values.values()), 1.2, 3))
    shades = ListedColormap(value_colours(np.linspace(lowest, highest, 512), highest) / 255)
    rows, columns = layout.grid.shape
    if columns > 3 * rows:  # a corridor
        figure.set_size_inches(11, len(every) * (9 * rows / columns + 1) + 0.5)
        panels = list(figure.subplots(len(every)))
    else:
        panels = _panels(figure, layout, len(every))
        figure.set_figheight(figure.get_figheight() + 0.6)
    for axes, (name, q) in zip(panels, every.items(), strict=True):
        _draw_cells(axes, layout, values[name], shades, lowest, highest)
        paths = [path_of(one) for one in q]
        for path, shift in zip(paths, np.linspace(-0.12, 0.3, len(q) + 2)[1:], strict=False):
            y, x = np.transpose(path) + shift
            axes.plot(x, y, color="black", linewidth=1.2, alpha=0.8)
            ending = "o" if layout.grid[path[-1]] == "G" else "X"
            axes.plot(x[-1], y[-1], ending, color="black", markeredgecolor="white", markersize=9)
        if max(layout.grid.shape) <= MOST_LABELLED:
            for (y, x), value in np.ndenumerate(values[name].reshape(layout.grid.shape)):
                number = (
                    f"{value:z.{2 if abs(value) < 100 else 0}f}" if layout.reachable[y, x] else ""
                )
                words = {"G": "goal", "H": "pit"}.get(layout.grid[y, x], number)
                box = dict(facecolor="white", linewidth=0, pad=1, alpha=0.85)
                axes.text(x - 0.44, y - 0.44, words, va="top", size=9, bbox=box)
        arrived = sum(layout.grid[path[-1]] == "G" for path in paths)
        count = f"\n{arrived} of {len(paths)} reach the goal" if name in arms else ""
        axes.set_title(name + count, parse_math=False)
    scale = ScalarMappable(Normalize(lowest, highest), shades)
    figure.colorbar(
        scale, ax=panels, label="max Q; above 1 is impossible", shrink=0.8, extend="max"
    )
    figure.supxlabel(
        "Each line is one seed's greedy path from the start. A cross marks where it falls, or "
        "begins to repeat itself.\nValues are medians over the seeds.",
        size=10,
    )


def _panels(figure: "Figure", layout: Layout, count: int) -> list["Axes"]:
    rows, columns = layout.grid.shape
    width = min(max(3.7, 0.6 * columns), 6.5)
    figure.set_size_inches(count * width + 1.8, np.clip(width * rows / columns, 2, 9) + 0.8)
    return list(figure.subplots(1, count))


def _draw_cells(
    axes: "Axes",
    layout: Layout,
    values: np.ndarray,
    colours: "str | Colormap",
    lowest: float,
    highest: float,
) -> "AxesImage":
    from matplotlib.colors import to_rgb

    axes.imshow([[to_rgb(CELLS[letter]) for letter in row] for row in layout.grid])
    shown = np.ma.masked_where(~layout.reachable, np.reshape(values, layout.grid.shape))
    image = axes.imshow(shown, colours, vmin=lowest, vmax=highest)
    axes.set(xlabel="x", ylabel="y")
    axes.locator_params(integer=True, min_n_ticks=1)
    axes.spines[:].set_visible(True)
    return image


def _draw_grid(
    axes: "Axes",
    layout: Layout,
    values: np.ndarray,
    limit: float,
    colours: str,
    form: str,
    marks: list[str] | None = None,
) -> "AxesImage":
    grid, reach = layout.grid, layout.reachable
    values, limit = np.reshape(values, grid.shape), max(limit, 1e-9)
    image = _draw_cells(axes, layout, values, colours, -limit, limit)
    if max(grid.shape) > MOST_LABELLED:
        return image
    size = 11 if max(grid.shape) <= 6 else 8
    for (row, column), letter in np.ndenumerate(grid):
        words = {"G": "goal", "H": "pit"}.get(letter, "")
        dark = letter == "H"
        if reach[row, column]:
            value = values[row, column]
            lines = ["start"] if letter == "S" and size > 8 else []
            lines += [marks[row * grid.shape[1] + column]] if marks else []
            words, dark = "\n".join([*lines, form.format(value)]), abs(value) > 0.6 * limit
        ink = "white" if dark else "black"
        axes.text(column, row, words, ha="center", va="center", size=size, color=ink)
    return image
