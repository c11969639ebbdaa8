"""Small live charts on Tk canvases. They redraw in about a millisecond."""

import tkinter as tk
from collections.abc import Callable, Iterable, Mapping, Sequence
from tkinter.font import Font
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from dqnlab.palette import BLUE, ORANGE

GREY = "#c4c4c4"


class Line(NamedTuple):
    label: str
    colour: str
    x: ArrayLike
    y: ArrayLike
    dashed: bool = False


def draw_chart(
    canvas: tk.Canvas,
    font: Font,
    lines: Sequence[Line],
    marks: Mapping[int, str],
    meaning: str,
    steps: int,
    log: bool = False,
) -> None:
    """Lines against steps. Each mark is a grey upright at a step, and may have a word."""
    canvas.delete("all")
    em = font.metrics("linespace")
    left, right = font.measure("-0.000") + 8, canvas.winfo_width() - em
    top, bottom = 1.8 * em, canvas.winfo_height() - 1.4 * em
    x = em
    for label, colour, *_ in (*lines, Line(meaning and f"| {meaning}", "#666666", (), ())):
        canvas.create_text(x, 2, text=label, fill=colour, anchor="nw", font=font)
        x += font.measure(label) + em * bool(label) * 2 // 3
    canvas.create_line([left, top, left, bottom, right, bottom])
    canvas.create_text(left, bottom + 2, text="0", anchor="n", font=font)
    canvas.create_text(right, bottom + 2, text=f"{steps:,} steps", anchor="ne", font=font)
    across = (right - left) / max(steps, 1)
    for step, word in list(marks.items())[:: 1 + int(len(marks) * 4 / max(right - left, 1))]:
        at = left + step * across
        canvas.create_line(at, top, at, bottom, fill="#666666" if word else GREY)
        canvas.create_text(at - 2, top, text=word, anchor="ne", font=font)

    curves = [(_thinned(line.x), _thinned(line.y)) for line in lines]
    curves = [(x, np.log10(np.maximum(y, 1e-12)) if log else y) for x, y in curves]
    every_y = np.concatenate([y for _, y in curves])
    if len(every_y) == 0:
        return
    low, high = every_y.min(), max(every_y.max(), every_y.min() + 1e-3)
    for value, height in ((low, bottom), (high, top)):
        words = f"{10**value:.0e}".replace("e-0", "e-") if log else f"{value:z.2f}"
        words = words if len(words) < 7 else f"{value:.0e}".replace("e+0", "e")
        canvas.create_text(left - 4, height, text=words, anchor="e", font=font)
    for line, (xs, ys) in zip(lines, curves, strict=True):
        if len(xs) > 1:
            points = np.c_[left + xs * across, bottom - (ys - low) / (high - low) * (bottom - top)]
            dash = (6, 4) if line.dashed else ()
            canvas.create_line(points.ravel().tolist(), fill=line.colour, width=2, dash=dash)


def draw_memory(
    canvas: tk.Canvas, font: Font, stored: int, size: int, batch: Iterable[int]
) -> None:
    """The ring as a bar: how full it is, where it writes next, and the rows of the last batch."""
    canvas.delete("all")
    em, width = font.metrics("linespace"), canvas.winfo_width() - 2
    x = 0
    for words, colour in (
        (f"Memory: {min(stored, size):,} of {size:,} rows", BLUE),
        ("| in the last batch", "black"),
        ("| written next", ORANGE),
    ):
        canvas.create_text(x, 0, text=words, fill=colour, anchor="nw", font=font)
        x += font.measure(words) + em
    top, bottom = em + 2, 2 * em
    canvas.create_rectangle(
        1, top, 1 + width * min(stored / size, 1), bottom, fill="#a9d3ee", width=0
    )
    canvas.create_rectangle(1, top, width, bottom, outline=BLUE)
    for row in batch:
        canvas.create_line(1 + width * row / size, top, 1 + width * row / size, bottom)
    x = 1 + width * (stored % size) // size
    canvas.create_line(x, top - 2, x, bottom + 2, fill=ORANGE, width=4)


def draw_scale(
    canvas: tk.Canvas,
    font: Font,
    colours: Callable[[np.ndarray], np.ndarray],
    ticks: Sequence[float],
    meaning: str,
) -> None:
    """What the board's colours stand for. Between each two ticks is a strip of their shades."""
    canvas.delete("all")
    em, x = font.metrics("linespace"), 0
    for tick, following in zip(ticks, [*ticks[1:], None], strict=True):
        canvas.create_text(x + 3, 2, text=f"{tick:.3g}", anchor="nw", font=font)
        x += font.measure(f"{tick:.3g}") + 6
        for shade in () if following is None else colours(np.linspace(tick, following, 16)):
            fill = "#" + bytes(shade).hex()
            canvas.create_rectangle(x, 2, x := x + max(em // 5, 2), em, fill=fill, width=0)
    canvas.create_text(x + em, 2, text=meaning, anchor="nw", font=font)


def _thinned(values: ArrayLike, most: int = 300) -> np.ndarray:
    """Means of neighbours, so that a long curve costs no more to draw than a short one."""
    values = np.asarray(values, float)
    if len(values) <= most:
        return values
    edges = np.linspace(0, len(values), most + 1).astype(int)
    return np.asarray(np.add.reduceat(values, edges[:-1]) / np.diff(edges))
