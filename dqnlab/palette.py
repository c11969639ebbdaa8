"""How values and actions look: arrows, numbers, and colours that suit colour-blind eyes."""

import numpy as np

from dqnlab.layout import FLOOR, GOAL, PIT, START, WALL, Cell, Layout

CELLS = {FLOOR: "#ffffff", START: "#ffffff", WALL: "#8c8c8c", PIT: "#111111", GOAL: "#f0e442"}
AGENT = "#d55e00"
VALUES = "RdBu"  # red below 0, blue above
ERRORS = "PuOr_r"  # purple too low, orange too high
ARROWS = "↑↓→←"  # the maze's actions, in order
ACTIONS = ("up", "down", "right", "left")


def maze_image(layout: Layout, agent: Cell) -> np.ndarray:
    """The maze as RGB pixels."""
    side = max(4, 320 // max(len(layout.rows), len(layout.rows[0])))
    colours = np.array([[rgb(CELLS[letter]) for letter in row] for row in layout.rows], np.uint8)
    image = colours.repeat(side, axis=0).repeat(side, axis=1)
    image[::side] = image[:, ::side] = image[-1] = image[:, -1] = 180
    top, left, gap = agent[0] * side, agent[1] * side, side // 4
    image[top + gap : top + side - gap, left + gap : left + side - gap] = rgb(AGENT)
    return image


def rgb(colour: str) -> list[int]:
    return list(bytes.fromhex(colour[1:]))


def amount(value: float) -> str:
    """A reward or value of any size, in a few characters."""
    if value == 0 or 0.01 <= abs(value) < 1_000:
        return f"{value:.2f}"
    return f"{value:.0f}" if 1_000 <= abs(value) < 1e6 else f"{value:.2g}"
