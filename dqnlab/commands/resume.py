"""`dqnlab resume`."""

import importlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tyro.conf import Positional

from dqnlab import archive
from dqnlab.agent.saving import AGENT_FILE
from dqnlab.archive import Data
from dqnlab.commands.lessons import lesson_for_task
from dqnlab.commands.process import as_a_command
from dqnlab.commands.saved import open_run
from dqnlab.commands.study import study
from dqnlab.commands.training import run_and_record
from dqnlab.errors import InputError
from dqnlab.lesson import AnyLesson
from dqnlab.records import folder, sources
from dqnlab.settings import flags, valid
from dqnlab.studies import migration
from dqnlab.studies.comparison import ComparisonSettings, varied_setting
from dqnlab.studies.plan import Plan
from dqnlab.studies.study import StudySettings


@dataclass
class Resume(valid.Checked):
    """Go on with a stopped run, comparison or study, or extend a finished one.

    dqnlab resume runs/first --steps 20000
    """

    run: Positional[Path]
    """The run's folder."""
    steps: valid.Count | None = None
    """A new total of steps. The run then goes on to it, even if it was solved."""
    seeds: valid.Seeds | None = None
    """For a comparison or a study: a new total of seeds."""
    arms: tuple[str, ...] = ()
    """For a study: more arms."""
    baseline: tuple[str, ...] = ()
    """For a study: more rules, each as FILE.py:FUNCTION."""
    jobs: valid.Count | None = None
    """For a comparison or a study: runs at a time."""
    cluster: str | None = None
    """For a comparison or a study: the address of a Dask scheduler."""
    env: str | None = None
    """The run's FILE.py:NAME, if it has moved or the run is someone else's."""
    script: Path | None = None
    """Your own copy of a lesson, if that made the run and has moved."""
    show: bool = True
    """Open windows, where there is a display."""

    def execute(self) -> None:
        saved = folder.read_settings(self.run)
        if saved.get("lesson") == "double":
            return self._comparison(saved)
        if saved.get("lesson") == "study":
            return self._study(saved)
        if self.seeds or self.jobs or self.cluster or self.arms or self.baseline:
            raise InputError(
                f"Those flags are for comparisons and studies, but {self.run} is one run."
            )
        lesson, settings = open_run(self.run, self.env, self.script)
        steps, summary = self.steps, self.run / folder.SUMMARY
        ended = archive.read_json(summary) if summary.exists() else {"interrupted": True}
        if settings.steps > max(ended.get("steps", 0), ended.get("steps_allowed", settings.steps)):
            steps = steps or settings.steps  # it was raised in settings.json
            settings = settings.changed(steps=ended["steps_allowed"])
        if steps is None and not ended["interrupted"] and _has_agent(lesson, self.run):
            return print(
                f"{self.run} finished at step {ended['steps']:,}, so nothing was changed. To "
                "extend it, give more --steps."
            )
        settings = settings.changed(out=self.run, show=self.show, explain=False)
        if steps is not None:
            settings = settings.extended(steps).changed(**lesson.without_stop)
        if saved["format"] == 1 and not self.script:
            print(
                f"This run does not record its script, so it goes on with dqnlab's own loop for "
                f"{lesson.name}. If you made it with a changed copy, stop now, and add --script."
            )
        run_and_record(lesson, settings, resume=True, extend=steps is not None)

    def _study(self, saved: Data) -> None:
        if self.steps:
            raise InputError(
                "A study's runs keep no checkpoint. For more --steps, start a new one."
            )
        with archive.reading(self.run / folder.SETTINGS):
            before = StudySettings.from_saved(saved)
        settings = before.changed(
            env=self.env or sources.require_trusted(before.env), arms=self.arms,
            baseline=self.baseline, seeds=self.seeds, out=self.run, show=self.show, jobs=self.jobs,
            cluster=self.cluster, explain=False,
        )  # fmt: skip
        if study(settings, resuming=True)["failed"]:
            raise SystemExit(1)

    def _comparison(self, saved: Data) -> None:
        if self.steps or self.arms or self.baseline or not {"cells", "trials"} & set(saved):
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


def _has_agent(lesson: AnyLesson, run: Path) -> bool:
    try:
        return bool(archive.read(run / AGENT_FILE, lesson.agent.kind))
    except InputError:
        return False


def main(argv: Sequence[str] | None = None) -> None:
    with as_a_command():
        flags.command(Resume, argv).execute()
