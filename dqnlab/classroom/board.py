"""The maze on a Tk canvas, with each cell's four values as coloured triangles."""

import tkinter as tk
from collections.abc import Sequence
from typing import Any

import numpy as np

from dqnlab.classroom.window import photo
from dqnlab.envs.layout import GOAL, PIT, START, Cell, Layout, place
from dqnlab.palette import AGENT, CELLS, rgb

DIRECTIONS = ((0, -1), (0, 1), (1, 0), (-1, 0))  # (x, y) of up, down, right, left
LINE, MARK, PATH = (150, 150, 150), "#009e73", "#6fd3b4"
ROOM_FOR_ARROWS, ROOM_FOR_NUMBERS = 22, 76  # pixels to a cell


class Board:
    def __init__(self, parent: tk.Misc, layout: Layout, side: int) -> None:
        self.canvas = tk.Canvas(parent, width=side, height=side, bg="white", highlightthickness=0)
        self.layout, self.agent = layout, layout.find(START)
        self.path: Sequence[Cell] = ()
        self._room = (side, side)
        self._shown: tuple[Any, ...] = ()
        self._marks: dict[str, Cell] = {}
        self._image: tk.PhotoImage | None = None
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
        self._image = photo(self.canvas, self._pixels(fill))
        self.canvas.delete("all")
        self.canvas.create_image(0, 0, image=self._image, anchor="nw")
        if len(self.path) > 1:
            points = [x for cell in self.path for x in self._centre(cell)]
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
            text = self.canvas.create_text(
                *(x + (r if i else -r), y + r), anchor="se" if i else "sw", text=f" {label} ",
                fill="white", font=self._font(0.15, "bold"), tags="mark",
            )  # fmt: skip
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
        x, y = self._centre(cell)
        if self.cell >= ROOM_FOR_NUMBERS:
            self.canvas.create_text(
                x + self.cell / 2 - 3, y - self.cell / 2 + 2, text=place(cell), anchor="ne",
                fill="white" if letter == PIT else "black", font=self._font(0.1, "normal"),
            )  # fmt: skip
        if letter == START:
            corner = x - self.cell / 2 + 4, y - self.cell / 2 + 2
            self.canvas.create_text(corner, text="S", anchor="nw", font=self._font(0.15, "bold"))
        elif letter in (GOAL, PIT):
            words, ink = ("+1", "black") if letter == GOAL else ("-1", "white")
            self.canvas.create_text(x, y, text=words, fill=ink, font=self._font(0.3, "bold"))

    def _annotate(self, cell: Cell, q: np.ndarray, best: np.ndarray, dark: np.ndarray) -> None:
        (x, y), side = self._centre(cell), self.cell
        numbers = side >= ROOM_FOR_NUMBERS
        for action, (dx, dy) in enumerate(DIRECTIONS):
            if numbers:
                self.canvas.create_text(
                    x + dx * 0.33 * side, y + dy * 0.36 * side,
                    text=_short(q[action]),
                    fill="white" if dark[action] else "black",
                    font=self._font(0.135, "bold" if best[action] else "normal"),
                )  # fmt: skip
            if best[action]:
                length = side * (0.17 if numbers else 0.4)
                tail = 0.0 if best.sum() > 1 or not numbers else 0.7 * length
                head = max(side * 0.1, 6)
                self.canvas.create_line(
                    x - dx * tail, y - dy * tail, x + dx * length, y + dy * length, arrow="last",
                    width=max(side // 36, 2), arrowshape=(head, head, head / 2.5), tags="arrow",
                )  # fmt: skip

    def _centre(self, cell: Cell) -> tuple[float, float]:
        return (cell[1] + 0.5) * self.cell, (cell[0] + 0.5) * self.cell

    def _font(self, share: float, weight: str) -> tuple[str, int, str]:
        return ("Helvetica", -max(int(self.cell * share), 11), weight)

    def _resized(self, event: tk.Event) -> None:
        self._room = event.width, event.height
        self.draw(*self._shown)


def _short(value: float) -> str:
    return f"{value:z.2f}".replace("0.", ".") if abs(value) < 9.9 else f"{value:.0f}"
