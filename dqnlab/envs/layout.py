"""Maze files: a grid of letters, as an editor or a spreadsheet saves it."""

import os
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import ndimage

from dqnlab.errors import InputError
from dqnlab.palette import AGENT, CELLS, rgb

START, GOAL, PIT, WALL, FLOOR = "SGH#."
MAX_SIDE = 200
MAX_CHARACTERS = 1_000_000
SEPARATORS = ',;"'  # like white space, these mean nothing
SHIPPED = Path(__file__).with_name("layouts")
KEY = "S start, G goal, H pit, # wall, and . or F floor"
Cell = tuple[int, int]  # (row, column)


@dataclass(frozen=True)
class Layout:
    """A maze with one start and one goal that can be reached from it."""

    rows: tuple[str, ...]

    def __str__(self) -> str:
        return "\n".join(self.rows) + "\n"

    @property
    def grid(self) -> np.ndarray:
        return np.array([list(row) for row in self.rows])

    def find(self, letter: str) -> Cell:
        return divmod("".join(self.rows).index(letter), len(self.rows[0]))

    @property
    def reachable(self) -> np.ndarray:
        """[rows, columns]: the cells that an agent can stand on and move from."""
        regions, _ = ndimage.label(np.isin(self.grid, (START, FLOOR)))
        return np.asarray(regions == regions[self.find(START)])

    @property
    def solvable(self) -> bool:
        return bool(ndimage.binary_dilation(self.reachable)[self.find(GOAL)])

    def edited(self, cell: Cell, letter: str) -> "Layout":
        """The maze with one cell changed. Placing the start or the goal moves it."""
        grid = self.grid
        if grid[cell] in (START, GOAL):
            raise InputError("Move the start or the goal away before changing its cell.")
        if letter in (START, GOAL):
            grid[grid == letter] = FLOOR
        grid[cell] = letter
        layout = Layout(tuple(map("".join, grid)))
        if not layout.solvable:
            raise InputError("Not changed: the goal could no longer be reached.")
        return layout


def place(cell: Cell) -> str:
    """As users see it everywhere, and in the order of the observation: x across, then y down."""
    return f"{cell[1]},{cell[0]}"


def maze_image(layout: Layout, agent: Cell) -> np.ndarray:
    """The maze as RGB pixels."""
    side = max(4, 320 // max(len(layout.rows), len(layout.rows[0])))
    colours = np.array([[rgb(CELLS[letter]) for letter in row] for row in layout.rows], np.uint8)
    image = colours.repeat(side, axis=0).repeat(side, axis=1)
    image[::side] = image[:, ::side] = image[-1] = image[:, -1] = 180
    top, left, gap = agent[0] * side, agent[1] * side, side // 4
    image[top + gap : top + side - gap, left + gap : left + side - gap] = rgb(AGENT)
    return image


def shipped() -> list[str]:
    return sorted(path.stem for path in SHIPPED.glob("*.txt"))


def load(name: str | os.PathLike[str] | None) -> Layout:
    """The maze in a file, or a shipped one by its name. None gives the tutorial's."""
    path = SHIPPED / "tutorial.txt" if name is None else Path(name)
    if not path.is_file() and str(name) in shipped():
        path = SHIPPED / f"{name}.txt"
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_CHARACTERS + 1)
    except OSError as error:
        raise InputError(
            f"{path}: {error.strerror}. Give a maze file, or one of: {', '.join(shipped())}."
        ) from None
    except UnicodeDecodeError:
        raise InputError(
            f"{path} is not UTF-8 text. Save it as plain text or CSV, in UTF-8."
        ) from None
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"{path} is too large: the limit is {MAX_SIDE} by {MAX_SIDE} cells.")
    return parse(text, str(path))


def parse(text: str, source: str) -> Layout:
    rows: dict[int, list[tuple[int, str]]] = {}  # by line: each cell's column and letter
    found: dict[str, str] = {}  # where the start and the goal stand
    for line, characters in enumerate(text.split("\n"), 1):
        for column, character in enumerate(characters, 1):
            if character.isspace() or character in SEPARATORS:
                continue
            place = f"line {line}, column {column}"
            if character not in "SGH#.Fsghf":
                raise InputError(
                    f"{source}, {place}: {character!r} is not a cell. Use only {KEY}, with no "
                    "title or comments."
                )
            letter = character.upper().replace("F", FLOOR)
            if letter in (START, GOAL) and found.setdefault(letter, place) != place:
                raise InputError(
                    f"{source}, {place}: a second {_name(letter)}; the first is at "
                    f"{found[letter]}. Keep one."
                )
            rows.setdefault(line, []).append((column, letter))
            if max(len(rows), len(rows[line])) > MAX_SIDE:
                raise InputError(
                    f"{source}, {place}: too large; the limit is {MAX_SIDE} by {MAX_SIDE} cells."
                )
    _refuse_empty_cells(text.split("\n"), source)
    for letter in (START, GOAL):
        if letter not in found:
            raise InputError(f"{source}: there is no {_name(letter)}. A maze is a grid of {KEY}.")
    width = Counter(map(len, rows.values())).most_common(1)[0][0]
    for line, cells in rows.items():
        if len(cells) != width:
            column = cells[width][0] if len(cells) > width else cells[-1][0] + 1
            raise InputError(
                f"{source}, line {line}, column {column}: this row has {len(cells)} cells, but "
                f"others have {width}. Make the rows equally long; an empty cell is written '.'."
            )
    layout = Layout(tuple("".join(letter for _, letter in cells) for cells in rows.values()))
    if not layout.solvable:
        raise InputError(
            f"{source}, {found[GOAL]}: the goal cannot be reached from the start. Open a path "
            "through the walls or pits."
        )
    return layout


def _refuse_empty_cells(lines: list[str], source: str) -> None:
    """In a spreadsheet, a blank cell inside the maze would shift the rest of its row."""
    table = {
        n: re.split(r"[,;\t]", line)
        for n, line in enumerate(lines, 1)
        if re.search(r"[,;\t]", line)
    }
    filled = {
        (n, i) for n, cells in table.items() for i, cell in enumerate(cells) if cell.strip(' "')
    }
    if not filled or any(len(table[n][i].strip(' "')) > 1 for n, i in filled):
        return  # these marks do not part single cells
    (top, left), (bottom, right) = np.min([*filled], axis=0), np.max([*filled], axis=0)
    for line, cells in table.items():
        for i in range(left, min(right + 1, len(cells))):
            if top <= line <= bottom and (line, i) not in filled:
                raise InputError(
                    f"{source}, line {line}, column {i + 1}: the cell is empty. A floor is '.'."
                )


def _name(letter: str) -> str:
    return "start (S)" if letter == START else "goal (G)"
