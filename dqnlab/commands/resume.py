"""`dqnlab resume`."""

import importlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import tyro
from tyro.conf import Positional

from dqnlab import archive
from dqnlab.archive import Data
from dqnlab.commands.lessons import lesson_for_task
from dqnlab.commands.saved import open_run
from dqnlab.commands.training import train
from dqnlab.errors import InputError, plain_errors
from dqnlab.records import folder, sources
from dqnlab.settings import valid
from dqnlab.studies import migration
from dqnlab.studies.comparison import ComparisonSettings, varied_setting
from dqnlab.studies.plan import Plan


@dataclass
class Resume(valid.Checked):
    """Go on with a stopped run or comparison, or extend a finished one."""

    run: Positional[Path]
    """The run's folder."""
    steps: valid.Count | None = None
    """A new total of steps. The run then goes on to it, even if it was solved."""
    seeds: valid.Count | None = None
    """For a comparison: a new total of seeds."""
    jobs: valid.Count | None = None
    """For a comparison: runs at a time."""
    cluster: str | None = None
    """For a comparison: the address of a Dask scheduler."""
    env: str | None = None
    """The run's FILE.py:CLASS, if it has moved or the run is someone else's."""
    show: bool = True
    """Open windows, where there is a display."""

    def execute(self) -> None:
        saved = folder.read_settings(self.run)
        if saved.get("lesson") == "double":
            return self._comparison(saved)
        if self.seeds or self.jobs or self.cluster:
            raise InputError(
                f"--seeds, --jobs and --cluster are for comparisons; {self.run} is one run."
            )
        lesson, settings = open_run(self.run, self.env)
        summary = self.run / folder.SUMMARY
        ended = archive.read_json(summary) if summary.exists() else {"interrupted": True}
        if self.steps is None and not ended["interrupted"]:
            return print(
                f"{self.run} finished at step {ended['steps']:,}. To extend it, give more --steps."
            )
        settings = settings.changed(out=self.run, show=self.show, explain=False)
        if self.steps is not None:
            settings = settings.changed(steps=self.steps, episodes=None, **lesson.without_stop)
        train(lesson, settings, resume=True, extend=self.steps is not None)

    def _comparison(self, saved: Data) -> None:
        if self.steps or not {"cells", "trials"} & set(saved):
            raise InputError(
                f"To change that comparison, run it anew: see {self.run / 'command.txt'}."
            )
        with archive.reading(self.run / folder.SETTINGS):
            settings = ComparisonSettings.from_saved(saved)
            lesson, had = lesson_for_task(settings.task), migration.saved_seeds(saved)
            cells = {
                (cell["arm"], cell["value"]): lesson.settings.from_saved(cell["settings"])
                for cell in migration.saved_cells(saved, lesson.settings, None)
            }
        if self.seeds and self.seeds < len(had):
            raise InputError(f"--seeds {self.seeds} is fewer than {self.run} already has.")
        cells = {cell: sources.as_saved(x, self.run, self.env) for cell, x in cells.items()}
        seeds = range(had.start, had.start + (self.seeds or len(had)))
        settings = settings.changed(
            task=sources.trust(self.env) if self.env else settings.task, seeds=len(seeds),
            out=self.run, show=self.show, jobs=self.jobs, cluster=self.cluster, explain=False,
        )  # fmt: skip
        plan = Plan(lesson, cells, seeds, varied_setting(lesson.settings, settings))
        if importlib.import_module("double_dqn").compare(settings, plan)["failed"]:
            raise SystemExit(1)


def main(argv: Sequence[str] | None = None) -> None:
    with plain_errors():
        tyro.cli(Resume, args=argv).execute()
