"""The commands that open a saved run: play, plot and resume."""

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tyro
from tyro.conf import Positional

from dqnlab import archive, folder, keywords, plots, trust
from dqnlab.cli import plain_errors
from dqnlab.curves import draw_overlay
from dqnlab.errors import InputError
from dqnlab.grid_judge import MAZE_FILE
from dqnlab.play import play
from dqnlab.run import Run
from dqnlab.settings import from_json

Lessons = Callable[[str], Any]  # from a lesson's name to its module


@dataclass
class Play:
    """Watch a saved run's agent play one greedy episode, beside its Q values."""

    run: Positional[Path]
    """The run's folder."""
    record: Path | None = None
    """Write a .gif or .mp4 instead of opening a window."""
    steps: int | None = None
    """Stop after this many steps. A GIF holds 5,000 unless you say otherwise."""
    seed: int = 0
    """Which episode."""
    env: str | None = None
    """The run's FILE.py:CLASS, if it has moved or the run is someone else's."""
    show: bool = True
    """Open a window, where there is a display."""

    def execute(self, lessons: Lessons) -> None:
        keywords.require(
            vars(self), {"steps": keywords.optional(keywords.COUNT), "seed": keywords.WHOLE}
        )
        _require_training_run(self.run)
        lesson, settings = _open(self.run, lessons, self.env)
        agent = (getattr(lesson, "QTable", None) or lesson.DeepQNetwork).load(self.run)
        play(agent, lesson.make_judge(settings), self.record, self.show, self.seed, self.steps)


@dataclass
class Plot:
    """Draw several runs' reward, cost and Q curves on the same axes."""

    runs: Positional[list[Path]]
    """The runs' folders."""
    out: Path | None = None
    """The picture's file, .png, .pdf or .svg. By default, a new one under runs/."""
    show: bool = True
    """Open the picture, where there is a display."""

    def execute(self, _: Lessons) -> None:
        if not self.runs:
            raise InputError("Name at least one run folder: dqnlab plot RUN...")
        for run in self.runs:
            _require_training_run(run)
        if self.out and (self.out.exists() or self.out.suffix not in (".png", ".pdf", ".svg")):
            raise InputError(f"--out {self.out}: give a new file that ends in .png, .pdf or .svg.")
        out = self.out or folder.new_folder("plot") / "curves.png"
        out.parent.mkdir(parents=True, exist_ok=True)
        plots.save(lambda figure: draw_overlay(figure, self.runs), out)
        print(f"Picture: {out}")
        if self.show:
            plots.show([lambda figure: draw_overlay(figure, self.runs)])


@dataclass
class Resume:
    """Go on with a stopped run or comparison, or extend a finished one."""

    run: Positional[Path]
    """The run's folder."""
    steps: int | None = None
    """A new total of steps. The run then goes on to it, even if it was solved."""
    seeds: int | None = None
    """For a comparison: a new total of seeds."""
    jobs: int | None = None
    """For a comparison: runs at a time."""
    cluster: str | None = None
    """For a comparison: the address of a Dask scheduler."""
    env: str | None = None
    """The run's FILE.py:CLASS, if it has moved or the run is someone else's."""
    show: bool = True
    """Open windows, where there is a display."""

    def execute(self, lessons: Lessons) -> None:
        saved = folder.read_settings(self.run)
        if saved.get("lesson") == "double":
            return self._comparison(lessons("double"), saved)
        if self.seeds or self.jobs or self.cluster:
            raise InputError(
                f"--seeds, --jobs and --cluster are for comparisons; {self.run} is one run."
            )
        lesson, settings = _open(self.run, lessons, self.env)
        changes: dict[str, Any] = {"out": self.run, "show": self.show, "explain": False}
        summary = self.run / folder.SUMMARY
        ended = archive.read_json(summary) if summary.exists() else {"interrupted": True}
        if self.steps is None and not ended["interrupted"]:
            return print(
                f"{self.run} finished at step {ended['steps']:,}. To extend it, give more --steps."
            )
        if self.steps is not None:
            changes |= {"steps": self.steps, "episodes": None, **settings.without_stop}
        settings = dataclasses.replace(settings, **changes)
        with Run(settings, resume=True, extend=self.steps is not None) as run:
            lesson.train(settings, run)

    def _comparison(self, double_dqn: Any, saved: dict[str, Any]) -> None:
        settings = from_json(double_dqn.Settings, saved)
        if self.steps or "trials" not in saved:
            raise InputError(
                f"To change that comparison, run it anew: see {self.run / 'command.txt'}."
            )
        has = len(saved["trials"]) // 2 // max(len(settings.vary) - 1, 1)
        if self.seeds is not None and self.seeds < has:
            raise InputError(f"--seeds {self.seeds} is fewer than {self.run} already has.")
        changes = {"out": self.run, "show": self.show, "jobs": self.jobs, "cluster": self.cluster}
        changes |= {
            "task": _trusted(settings.task, self.env),
            "seeds": self.seeds or settings.seeds,
        }
        if (self.run / MAZE_FILE).exists():
            changes["layout"] = str(self.run / MAZE_FILE)
        settings = dataclasses.replace(settings, **changes, explain=False)
        if double_dqn.compare(settings, resume=True)["failed"]:
            raise SystemExit(1)


def main(command: str, argv: Sequence[str], lessons: Lessons) -> None:
    kind: Any = {"play": Play, "plot": Plot, "resume": Resume}[command]
    with plain_errors():
        tyro.cli(kind, args=argv).execute(lessons)


def _open(run: Path, lessons: Lessons, env: str | None) -> tuple[Any, Any]:
    """The lesson that made a run, and its settings."""
    saved = folder.read_settings(run)
    with archive.reading(run / folder.SETTINGS):
        lesson = lessons(saved["lesson"])
        settings = from_json(lesson.Settings, saved)
    if settings.lesson == "maze" and (run / MAZE_FILE).exists():
        settings.layout = str(run / MAZE_FILE)
    if hasattr(settings, "env"):
        settings.env = _trusted(settings.env, env)
    return lesson, settings


def _trusted(saved: str, typed: str | None) -> str:
    if typed:
        return trust.typed_by_user(typed)
    trust.require_typed(saved)
    return saved


def _require_training_run(run: Path) -> None:
    if folder.read_settings(run).get("lesson") == "double":
        raise InputError(f"{run} is a comparison, which keeps no agent. See its comparison.png.")
