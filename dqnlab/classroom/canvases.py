"""Drawing on Tk canvases: the maze with its values, and small live charts."""

import tkinter as tk
from collections.abc import Callable, Iterable, Mapping, Sequence
from tkinter.font import Font
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageTk

from dqnlab.envs.grids import GOAL, PIT, START, Cell, Layout, place
from dqnlab.palette import AGENT, BLUE, CELLS, ORANGE, rgb

DIRECTIONS = ((0, -1), (0, 1), (1, 0), (-1, 0))  # (x, y) of up, down, right, left
LINE, MARK, PATH = (150, 150, 150), "#009e73", "#6fd3b4"
ROOM_FOR_ARROWS, ROOM_FOR_NUMBERS = 22, 76  # pixels to a cell
Point = tuple[float, float]
Anchor = Literal["center", "ne", "nw", "se", "sw"]


class Board:
    def __init__(self, parent: tk.Misc, layout: Layout, side: int) -> None:
        self.canvas = tk.Canvas(parent, width=side, height=side, bg="white", highlightthickness=0)
        self.layout, self.agent = layout, layout.find(START)
        self.path: Sequence[Cell] = ()
        self._room = (side, side)
        self._shown: tuple[np.ndarray | None, ...] = ()
        self._marks: dict[str, Cell] = {}
        self._image: ImageTk.PhotoImage | None = None
        self.pointed_at: Cell | None = None
        self.canvas.bind("<Configure>", self._resized)
        self.draw()

    @property
    def cell(self) -> int:
        """Pixels to a cell's side."""
        width, height = self._room
        return max(min(width // len(self.layout.rows[0]), height // len(self.layout.rows)), 1)

    def cell_at(self, x: int, y: int) -> Cell | None:
        row, column = y // self.cell, x // self.cell
        inside = 0 <= row < len(self.layout.rows) and 0 <= column < len(self.layout.rows[0])
        return (row, column) if inside else None

    def draw(
        self,
        q: np.ndarray | None = None,
        best: np.ndarray | None = None,
        shades: np.ndarray | None = None,
    ) -> None:
        """`q` is written, `best` gets arrows, and `shades` has the RGB of each number. They are
        [rows, columns, 4]."""
        self._shown = q, best, shades
        grid, reach = self.layout.grid, self.layout.reachable
        fill = np.zeros((*grid.shape, 4, 3), np.uint8)
        for letter, colour in CELLS.items():
            fill[grid == letter] = rgb(colour)
        if shades is not None:
            fill[reach] = shades[reach]
        self._image = ImageTk.PhotoImage(Image.fromarray(self._pixels(fill)), master=self.canvas)
        self.canvas.delete("all")
        self.canvas.create_image(0, 0, image=self._image, anchor="nw")
        if len(self.path) > 1:
            aside = 0.19 * self.cell * (self.cell >= ROOM_FOR_NUMBERS)  # to pass between them
            points = [x + aside for cell in self.path for x in self._centre(cell)]
            self.canvas.create_line(points, fill=PATH, width=max(self.cell // 16, 2))
        if self.cell >= ROOM_FOR_ARROWS:
            for row, column in np.ndindex(grid.shape):
                self._name((row, column), self.layout.rows[row][column])
                if q is not None and best is not None and reach[row, column]:
                    dark = fill[row, column].mean(axis=1) < 140
                    self._annotate((row, column), q[row, column], best[row, column], dark)
        self.mark(self._marks)
        self.place_agent(self.agent)

    def place_agent(self, cell: Cell) -> None:
        self.agent = cell
        x, y = self._centre(cell)
        r = max(self.cell * (0.15 if self.cell >= ROOM_FOR_NUMBERS else 0.3), 2)
        self.canvas.delete("agent")
        box = (x - r, y - r, x + r, y + r)
        self.canvas.create_rectangle(box, fill=AGENT, outline="white", width=2, tags="agent")
        self.canvas.tag_raise("arrow")

    def mark(self, cells: dict[str, Cell]) -> None:
        """Outline some cells, each with its label in a corner of its own."""
        self._marks = cells
        self.canvas.delete("mark")
        for i, (label, cell) in enumerate(cells.items()):
            (x, y), r = self._centre(cell), max(self.cell / 2 - 2, 2)
            self.canvas.create_rectangle(
                x - r, y - r, x + r, y + r, outline=MARK, width=4, tags="mark"
            )
            corner = (x + r if i else x - r), y + r
            text = self._write(corner, f" {label} ", 0.15, "white", anchor="se" if i else "sw")
            self.canvas.addtag_withtag("mark", text)
            box = self.canvas.create_rectangle(
                self.canvas.bbox(text), fill=MARK, width=0, tags="mark"
            )
            self.canvas.tag_lower(box, text)

    def release(self) -> None:
        """Drop the Tk image now, while its window lives."""
        self._image = None

    def _pixels(self, fill: np.ndarray) -> np.ndarray:
        side, (rows, columns) = self.cell, fill.shape[:2]
        y, x = np.indices((side, side)) - (side - 1) / 2
        triangle = np.where(np.abs(y) > np.abs(x), y > 0, 2 + (x < 0))  # whose pixel each is
        pixels = fill.take(triangle, axis=2).swapaxes(1, 2).reshape(rows * side, columns * side, 3)
        if side > 5:
            pixels[::side] = pixels[:, ::side] = pixels[-1] = pixels[:, -1] = LINE
        return pixels

    def _name(self, cell: Cell, letter: str) -> None:
        (x, y), half = self._centre(cell), self.cell / 2
        ink = "white" if letter == PIT else "black"
        if self.cell >= ROOM_FOR_NUMBERS:
            self._write((x + half - 3, y - half + 2), place(cell), 0.1, ink, "normal", "ne")
        if letter == START:
            self._write((x - half + 4, y - half + 2), "S", 0.15, ink, anchor="nw")
        elif letter in (GOAL, PIT):
            self._write((x, y), "+1" if letter == GOAL else "-1", 0.3, ink)

    def _annotate(self, cell: Cell, q: np.ndarray, best: np.ndarray, dark: np.ndarray) -> None:
        (x, y), side = self._centre(cell), self.cell
        numbers = side >= ROOM_FOR_NUMBERS
        length, head = side * (0.17 if numbers else 0.4), max(side * 0.1, 6)
        tail = 0.0 if best.sum() > 1 or not numbers else 0.7 * length
        shape, width = (head, head, head / 2.5), max(side // 36, 2)
        for action, (dx, dy) in enumerate(DIRECTIONS):
            if numbers:
                spot = x + dx * 0.33 * side, y + dy * 0.36 * side
                ink = "white" if dark[action] else "black"
                self._write(
                    spot, _short(q[action]), 0.135, ink, "bold" if best[action] else "normal"
                )
            if best[action]:
                ends = x - dx * tail, y - dy * tail, x + dx * length, y + dy * length
                self.canvas.create_line(
                    ends, arrow="last", width=width, arrowshape=shape, tags="arrow"
                )

    def _centre(self, cell: Cell) -> Point:
        return (cell[1] + 0.5) * self.cell, (cell[0] + 0.5) * self.cell

    def _write(
        self,
        spot: Point,
        words: str,
        share: float,
        ink: str,
        weight: str = "bold",
        anchor: Anchor = "center",
    ) -> int:
        """`share` is the text's height, as a share of a cell."""
        font = ("Helvetica", -max(int(self.cell * share), 11), weight)
        return self.canvas.create_text(spot, text=words, fill=ink, font=font, anchor=anchor)

    def _resized(self, event: tk.Event) -> None:
        self._room = event.width, event.height
        self.draw(*self._shown)


def _short(value: float) -> str:
    return f"{value:z.2f}".replace("0.", ".") if abs(value) < 9.9 else f"{value:.0f}"


GREY = "#c4c4c4"


class Line(NamedTuple):
    colour: str
    x: ArrayLike
    y: ArrayLike
    dashed: bool = False


def draw_chart(
    canvas: tk.Canvas,
    font: Font,
    title: str,
    lines: Sequence[Line],
    marks: Mapping[int, str],
    steps: int,
    log: bool = False,
    on_marks: str = "",
) -> None:
    """Lines against steps. Each mark is a grey upright at a step, and may have a word."""
    canvas.delete("all")
    em = font.metrics("linespace")
    left, right = font.measure("-0.000") + 8, canvas.winfo_width() - em
    top, bottom = 1.8 * em, canvas.winfo_height() - 1.4 * em
    if not 0 < len(marks) * 8 < right - left:  # too many would paint the chart grey
        marks, on_marks = {}, ""
    canvas.create_text(em, 2, text=title + on_marks, anchor="nw", font=font)
    canvas.create_line([left, top, left, bottom, right, bottom])
    canvas.create_text(left, bottom + 2, text="0", anchor="n", font=font)
    canvas.create_text(right, bottom + 2, text=f"{steps:,} steps", anchor="ne", font=font)
    across = (right - left) / max(steps, 1)
    for step, word in marks.items():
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
            width = max(em // 8, 2)
            canvas.create_line(points.ravel().tolist(), fill=line.colour, width=width, dash=dash)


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
