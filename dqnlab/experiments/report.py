"""What an experiment leaves: its summary, tables and figures. Users' names stay text."""

import math
import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from dqnlab import archive, spreadsheets
from dqnlab.archive import Json
from dqnlab.experiments.results import Results
from dqnlab.intervals import Interval, interval
from dqnlab.plots import figures
from dqnlab.plots.figures import Drawing
from dqnlab.records import SUMMARY

Files = dict[str, str | list[list[object]]]  # by name: text, or a spreadsheet's rows
LATEX = {
    **{x: "\\" + x for x in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"},
}


@dataclass
class Report:
    """Each kind of experiment fills one in. Files and pictures are given by their names."""

    summary: Json
    words: str  # for the terminal
    files: Files
    pictures: dict[str, Drawing] = field(default_factory=dict)
    dpi: int = 150

    def publish(self, path: Path, show: bool) -> Json:
        """Returns the summary, as it was saved."""
        for name, contents in self.files.items():
            if isinstance(contents, str):
                archive.write_bytes(path / name, contents.encode())
            else:
                spreadsheets.write(path / name, contents)
        for name, draw in self.pictures.items():
            figures.save(draw, path / name, self.dpi)
        archive.write_json(path / SUMMARY, {"format": archive.FORMAT, **self.summary})

        print(f"\n{self.words}\n\nIn {path}: {', '.join(self.files)}", flush=True)
        if pictures := {path / x: draw for x, draw in self.pictures.items() if x.endswith(".png")}:
            print("Pictures:", ", ".join(map(str, pictures)), flush=True)
            if show:
                figures.show(list(pictures.values())[:4])
        return archive.read_json(path / SUMMARY)


@dataclass
class Table:
    """Means and their intervals, for the terminal, a spreadsheet, Markdown and LaTeX."""

    labels: Sequence[str]  # the headings of the columns of names
    measures: Sequence[str]
    rows: list[tuple[Sequence[str], Sequence[Interval]]] = field(default_factory=list)

    def add(self, results: Results, *names: str) -> None:
        """A row for each arm, after these names."""
        columns = [results[metric] for metric in self.measures]
        self.rows += [([*names, arm], [interval(x[arm]) for x in columns]) for arm in results.arms]

    def files(self) -> Files:
        header = [f"{name}{end}" for name in self.measures for end in ("", " low", " high")]
        rows: list[list[object]] = [[*self.labels, *header]]
        for names, cells in self.rows:
            rows.append([*names, *(float(x) for cell in cells for x in _shown(cell))])
        return {"table.csv": rows, "table.md": self.markdown(), "table.tex": self.latex()}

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
        return text if text.isascii() else f"% Chinese needs XeLaTeX and the package xeCJK.\n{text}"

    def _cells(self, escape: Callable[[str], str], both: str, alone: str) -> list[list[str]]:
        def number(cell: Interval) -> str:
            half = _shown(cell).high - cell.mean
            if not math.isfinite(cell.mean):
                return (
                    "-"
                    if math.isnan(cell.mean)
                    else alone.format(cell.mean).replace("inf$", r"\infty$")
                )
            if math.isnan(half):
                return alone.format(
                    np.format_float_positional(cell.mean, 6, fractional=False, trim="-")
                )
            digits = max(1 - math.floor(math.log10(half)), 0)  # two that count, in the margin
            return both.format(f"{cell.mean:z.{digits}f}", f"{half:.{digits}f}")

        header = [*map(escape, [*self.labels, *self.measures])]
        return [header, *([*map(escape, names), *map(number, cells)] for names, cells in self.rows)]


def _shown(cell: Interval) -> Interval:
    """Numbers with no spread tell nothing of chance, so they get no interval."""
    has_spread = cell.high - cell.mean > 1e-9 * abs(cell.mean)
    return cell if has_spread else Interval(cell.mean, math.nan, math.nan)


def _one_line(name: str) -> str:
    return " ".join(name.split())


def _width(text: str) -> int:
    return sum(1 + (unicodedata.east_asian_width(x) in "WF") for x in text)
