"""A table of results, for the terminal, a spreadsheet, Markdown and LaTeX. Names stay text."""

import math
import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from dqnlab import archive, spreadsheets
from dqnlab.intervals import Interval

LATEX = {
    **{x: "\\" + x for x in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"},
}


@dataclass
class Table:
    labels: Sequence[str]  # the headings of the columns of names
    measures: Sequence[str]
    rows: list[tuple[Sequence[str], Sequence[Interval]]]

    def save(self, folder: Path) -> None:
        header = [f"{name}{end}" for name in self.measures for end in ("", " low", " high")]
        rows = [
            [*names, *(float(x) if math.isfinite(x) else "" for cell in cells for x in cell)]
            for names, cells in self.rows
        ]
        spreadsheets.write(folder / "table.csv", [[*self.labels, *header], *rows])
        archive.write_bytes(folder / "table.md", self.markdown().encode())
        archive.write_bytes(folder / "table.tex", self.latex().encode())

    def __str__(self) -> str:
        rows = self._cells(_one_line, "{} +- {}", "{}")
        widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
        padded = (
            [x + " " * (w - _width(x)) for x, w in zip(row, widths, strict=True)] for row in rows
        )
        return "\n".join("  ".join(row).rstrip() for row in padded)

    def markdown(self) -> str:
        def escape(name: str) -> str:
            return re.sub(r"[\\`*_\[\]<>|$~&]", r"\\\g<0>", _one_line(name))

        header, *rows = (f"| {' | '.join(row)} |" for row in self._cells(escape, "{} ± {}", "{}"))
        rule = "|" + "---|" * len(self.labels) + "---:|" * len(self.measures)
        return "\n".join([header, rule, *rows]) + "\n"

    def latex(self) -> str:
        def escape(name: str) -> str:
            return "".join(LATEX.get(x, x) for x in _one_line(name))

        header, *rows = (
            " & ".join(row) + r" \\" for row in self._cells(escape, r"${} \pm {}$", "${}$")
        )
        columns = "l" * len(self.labels) + "r" * len(self.measures)
        lines = [rf"\begin{{tabular}}{{{columns}}}", r"\hline", header, r"\hline", *rows, r"\hline"]
        text = "\n".join([*lines, r"\end{tabular}", ""])
        return "% Chinese needs XeLaTeX and the package xeCJK.\n" * (not text.isascii()) + text

    def _cells(self, escape: Callable[[str], str], both: str, alone: str) -> list[list[str]]:
        def number(cell: Interval) -> str:
            half = cell.high - cell.mean
            if not half > 1e-9 * abs(cell.mean):  # one seed, or no spread
                mean = np.format_float_positional(cell.mean, 6, fractional=False, trim="-")
                return alone.format(mean) if math.isnan(half) else both.format(mean, 0)
            digits = max(1 - math.floor(math.log10(half)), 0)  # two that count, in the margin
            return both.format(f"{cell.mean:z.{digits}f}", f"{half:.{digits}f}")

        header = [*map(escape, [*self.labels, *self.measures])]
        return [header, *([*map(escape, names), *map(number, cells)] for names, cells in self.rows)]


def column_names(measures: Sequence[str]) -> list[str]:
    """The reward, and then the user's measures, which may include one of that very name."""
    return ["reward", *(f"info.{name}" if name == "reward" else name for name in measures)]


def _one_line(name: str) -> str:
    return " ".join(name.split())


def _width(text: str) -> int:
    return sum(1 + (unicodedata.east_asian_width(x) in "WF") for x in text)
