"""Colours for every picture and window. They stay apart for colour-blind eyes."""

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
