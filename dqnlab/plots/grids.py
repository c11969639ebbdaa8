"""Values drawn on a maze."""

from typing import TYPE_CHECKING, Protocol

import numpy as np

from dqnlab.palette import CELLS, ERRORS, VALUES

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.image import AxesImage

MOST_LABELLED = 14  # cells to a side; beyond this only the colours are drawn


class Layout(Protocol):
    @property
    def grid(self) -> np.ndarray: ...  # [rows, columns] of letters
    @property
    def reachable(self) -> np.ndarray: ...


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


def _panels(figure: "Figure", layout: Layout, count: int) -> list["Axes"]:
    rows, columns = layout.grid.shape
    width = min(max(3.7, 0.6 * columns), 6.5)
    figure.set_size_inches(count * width + 1.8, np.clip(width * rows / columns, 2, 9) + 0.8)
    return list(figure.subplots(1, count))


def _draw_grid(
    axes: "Axes",
    layout: Layout,
    values: np.ndarray,
    limit: float,
    colours: str,
    form: str,
    marks: list[str] | None = None,
) -> "AxesImage":
    from matplotlib.colors import to_rgb

    grid, reach = layout.grid, layout.reachable
    values, limit = np.reshape(values, grid.shape), max(limit, 1e-9)
    axes.imshow([[to_rgb(CELLS[letter]) for letter in row] for row in grid])
    image = axes.imshow(np.ma.masked_where(~reach, values), colours, vmin=-limit, vmax=limit)
    axes.set(xlabel="column", ylabel="row")
    axes.locator_params(integer=True)
    axes.spines[:].set_visible(True)
    if max(grid.shape) > MOST_LABELLED:
        return image
    size = 11 if max(grid.shape) <= 6 else 8
    for (row, column), letter in np.ndenumerate(grid):
        words = {"G": "goal", "H": "pit"}.get(letter, "")
        dark = letter == "H"
        if reach[row, column]:
            value = values[row, column]
            lines = ["start"] * (letter == "S" and size > 8)
            lines += [marks[row * grid.shape[1] + column]] if marks else []
            words, dark = "\n".join([*lines, form.format(value)]), abs(value) > 0.6 * limit
        ink = "white" if dark else "black"
        axes.text(column, row, words, ha="center", va="center", size=size, color=ink)
    return image
