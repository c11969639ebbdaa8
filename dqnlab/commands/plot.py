"""`dqnlab plot`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tyro.conf import Positional

from dqnlab import archive
from dqnlab.commands.process import as_a_command
from dqnlab.commands.saved import read_single_run
from dqnlab.errors import InputError
from dqnlab.measure.curves import COLUMNS
from dqnlab.plots import figures
from dqnlab.plots.curves import draw_overlay
from dqnlab.records import folder
from dqnlab.settings import flags


@dataclass
class Plot:
    """Draw several runs' reward, cost and Q curves on the same axes.

    dqnlab plot runs/first runs/second
    """

    runs: Positional[list[Path]]
    """The runs' folders."""
    out: Path | None = None
    """The picture's file, .png, .pdf or .svg. By default, a new one under runs/."""
    show: bool = True
    """Open the picture, where there is a display."""

    def execute(self) -> None:
        if not self.runs:
            raise InputError("Name at least one run folder: dqnlab plot RUN...")
        for run in self.runs:
            read_single_run(run)
        if self.out and (self.out.exists() or self.out.suffix not in (".png", ".pdf", ".svg")):
            raise InputError(f"--out {self.out}: give a new file that ends in .png, .pdf or .svg.")
        runs = {str(run): {x: folder.read_table(run, x) for x in COLUMNS} for run in self.runs}
        out = self.out or archive.new_folder("plot") / "curves.png"
        out.parent.mkdir(parents=True, exist_ok=True)
        figures.save(lambda figure: draw_overlay(figure, runs), out)
        print(f"Picture: {out}")
        if self.show:
            figures.show([lambda figure: draw_overlay(figure, runs)])


def main(argv: Sequence[str] | None = None) -> None:
    with as_a_command():
        flags.command(Plot, argv).execute()
