"""Worlds on a grid: maze files, as an editor or a spreadsheet saves them, and exact values."""

import os
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
from scipy import ndimage
from scipy.sparse import csr_array, eye_array
from scipy.sparse.linalg import spsolve

from dqnlab.envs.tasks import Env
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


@dataclass(frozen=True)
class Model:
    """Every outcome of every move. Each array is [states, actions, outcomes]."""

    chance: np.ndarray
    next_state: np.ndarray
    reward: np.ndarray
    ends: np.ndarray  # whether the outcome ends the episode

    def optimal_q(self, gamma: float) -> np.ndarray:
        """Q*, [states, actions]: apply Bellman's equation until no value changes."""
        reward, onward = self._expected(gamma)
        value = np.zeros(len(self.chance))
        while True:
            q = (reward + onward @ value).reshape(-1, len(value))
            value, before = q.max(axis=0), value
            # Relative, since a cell far from the goal has a tiny value that still picks its move.
            if (np.abs(value - before) <= 1e-13 * np.abs(value) + 1e-300).all():
                return np.asarray(q.T)

    def policy_value(self, policy: np.ndarray, gamma: float) -> np.ndarray:
        """The discounted return from each state, if action `policy[s]` is always taken in s."""
        reward, onward = self._expected(gamma)
        taken = policy * len(policy) + np.arange(len(policy))
        return np.asarray(spsolve(eye_array(len(policy)) - onward[taken], reward[taken]))

    def success(self, steps: int, policy: np.ndarray | None = None) -> np.ndarray:
        """From each state, the chance of a positive reward within `steps` moves.

        Without a policy: the best chance that any has, even one that watches the clock.
        """
        chance = np.zeros(len(self.chance))
        for _ in range(steps):
            outcomes = np.where(self.ends, self.reward > 0, chance[self.next_state])
            moves = (self.chance * outcomes).sum(axis=2)
            chance = moves.max(axis=1) if policy is None else moves[np.arange(len(moves)), policy]
        return chance

    def play_at_random(self, start: int, steps: int, rng: np.random.Generator) -> np.ndarray:
        """The total rewards of 400 episodes of random moves, played side by side."""
        totals, playing, state = np.zeros(400), np.arange(400), np.full(400, start)
        below = self.chance.cumsum(axis=2)[..., :-1]
        for _ in range(steps):
            action, luck = (
                rng.integers(below.shape[1], size=len(state)),
                rng.random((len(state), 1)),
            )
            move = state, action, (below[state, action] <= luck).sum(axis=1)
            totals[playing] += self.reward[move]
            playing, state = playing[~self.ends[move]], self.next_state[move][~self.ends[move]]
            if len(playing) == 0:
                break
        return totals

    def _expected(self, gamma: float) -> tuple[np.ndarray, csr_array]:
        """Each move's mean reward, and its discounted chances of going on to each state.

        Move `action * states + state` is a row of both.
        """
        if not 0 <= gamma < 1:
            raise InputError(
                f"The discount is {gamma}, but exact values need one from 0 to below 1."
            )
        states, actions, _ = self.chance.shape
        state, action, _ = np.indices(self.chance.shape)
        where = ((action * states + state).ravel(), self.next_state.ravel())
        weights = (gamma * self.chance * ~self.ends).ravel()
        onward = csr_array((weights, where), shape=(actions * states, states))
        return (self.chance * self.reward).sum(axis=2).T.ravel(), onward


class Maze(Protocol):
    layout: Layout
    shape: tuple[int, int]
    position: Cell
    goal: Cell
    slip: float
    one_hot: bool
    random_starts: bool

    @property
    def model(self) -> Model: ...
    def observe(self, cell: Cell) -> np.ndarray: ...
    def set_layout(self, layout: Layout) -> None: ...
    def for_testing(self, render_mode: str | None) -> Env: ...
