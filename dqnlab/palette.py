"""How values and actions look: arrows, numbers, and colours that suit colour-blind eyes."""

import numpy as np

CELLS = {".": "#ffffff", "S": "#ffffff", "#": "#8c8c8c", "H": "#111111", "G": "#f0e442"}
AGENT = "#d55e00"
# Okabe and Ito's colours, which stay apart for colour-blind eyes.
COLOURS = ("#d55e00", "#0072b2", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
ORANGE, BLUE, GREEN = COLOURS[:3]
VALUES = "RdBu"  # red below 0, blue above
ERRORS = "PuOr_r"  # purple too low, orange too high
ARROWS = "↑↓→←"  # the maze's actions, in order
ACTIONS = ("up", "down", "right", "left")


def rgb(colour: str) -> list[int]:
    return list(bytes.fromhex(colour[1:]))


def value_colours(values: np.ndarray, highest: float, start: float = 1) -> np.ndarray:
    """RGB bytes for a maze's values: red at -1, white at 0 and blue at 1. No episode can earn more
    than 1, so higher values turn orange, and then darker all the way to `highest`. In a large
    maze most values are small. So they are stretched, until the `start`'s is clearly blue."""
    if 0 < start < 0.3:
        power = np.log(0.3) / np.log(max(start, 1e-4))
        values = np.where(values < 1, np.sign(values) * np.abs(values) ** power, values)
    stops = {
        -1: "#b2182b",
        0: "#f7f7f7",
        1: "#2b73b3",
        1.04: "#f5a623",
        max(highest, 1.2): "#b34f00",
    }
    channels = np.transpose([rgb(colour) for colour in stops.values()])
    return np.stack([np.interp(values, list(stops), x) for x in channels], axis=-1).astype("u1")


def amount(value: float) -> str:
    """A reward or value of any size, in a few characters."""
    if value == 0 or 0.01 <= abs(value) < 1_000:
        return f"{value:.2f}"
    return f"{value:.0f}" if 1_000 <= abs(value) < 1e6 else f"{value:.2g}"
