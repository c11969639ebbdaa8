"""The commands that take up what a folder holds: `resume`, and `study`, which only ever grows."""

import pkgutil
from dataclasses import dataclass
from typing import TypeVar

from dqnlab import archive, compat
from dqnlab.archive import Json
from dqnlab.cli import lesson_for_task, lesson_named
from dqnlab.cli.running import run_and_show
from dqnlab.cli.saved import SavedRun
from dqnlab.errors import InputError
from dqnlab.experiments.comparison import ComparisonSettings
from dqnlab.experiments.plan import ExperimentSettings, Plan
from dqnlab.experiments.runner import begun_arms
from dqnlab.experiments.study import ARMS, StudySettings, plan_study, run_study
from dqnlab.records import AGENT, SETTINGS, SUMMARY
from dqnlab.run.sources import Source
from dqnlab.settings import valid

E = TypeVar("E", bound=ExperimentSettings)


class Study(StudySettings):
    def execute(self) -> Json:
        """If `out` holds this study already, its runs are kept, and only the new ones are made.
        An arm or rule that has no finished run is dropped, unless it is named again."""
        if not self.env:
            raise InputError("Name the problem to study: dqnlab study FILE.py:NAME")
        rules = tuple(Source(rule).typed() for rule in self.baseline)
        settings: StudySettings = self.changed(env=Source(self.env).typed(), baseline=rules)
        if self.out and (self.out / SETTINGS).exists():
            saved = compat.read_settings(self.out)
            if saved.get("lesson") == "study":
                with archive.reading(self.out / SETTINGS):
                    settings = settings.after(
                        self.from_saved(saved), self.out, begun_arms(self.out, saved)
                    )
        return run_study(plan_study(settings, lesson_named("train"), settings.arms or [*ARMS]))


@dataclass(kw_only=True)
class Resume(SavedRun):
    """Go on with a stopped run, comparison or study, or extend a finished one.

    dqnlab resume runs/first --steps 20000
    """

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

    def execute(self) -> Json | None:
        saved = compat.read_settings(self.run)
        if saved.get("lesson") == "double":
            return self._comparison(saved)
        if saved.get("lesson") == "study":
            return self._study(saved)
        if self.seeds or self.jobs or self.cluster or self.arms or self.baseline:
            raise InputError(
                f"Those flags are for comparisons and studies, but {self.run} is one run."
            )
        self._one_run()
        return None

    def _one_run(self) -> None:
        settings, steps, summary = self.settings(self.env), self.steps, self.run / SUMMARY
        ended = archive.read_json(summary) if summary.exists() else {"interrupted": True}
        if settings.steps > max(ended.get("steps", 0), ended.get("steps_allowed", settings.steps)):
            steps = steps or settings.steps  # it was raised in settings.json
            settings = settings.changed(steps=ended["steps_allowed"])
        if steps is None and not ended["interrupted"] and self._has_agent():
            return print(
                f"{self.run} finished at step {ended['steps']:,}, so nothing was changed. To "
                "extend it, give more --steps."
            )
        settings = settings.changed(out=self.run, show=self.show, explain=False)
        if steps is not None:
            settings = settings.extended(steps).changed(**self.lesson.without_stop)
        if not self.script:
            compat.say_what_is_unknown(self.saved)
        run_and_show(self.lesson, settings, resume=True, extend=steps is not None)

    def _has_agent(self) -> bool:
        try:
            return bool(archive.read(self.run / AGENT, self.lesson.agent.kind))
        except InputError:
            return False

    def _comparison(self, saved: Json) -> Json:
        if self.steps or self.arms or self.baseline:
            raise InputError(
                f"To change that comparison, run it anew: see {self.run / 'command.txt'}."
            )
        settings = self._as_it_was(ComparisonSettings, saved)
        lesson = lesson_for_task(settings.task)
        if self.env:
            settings = settings.changed(task=Source(self.env).typed())
        plan = Plan.load(settings, lesson, saved, self.env)
        return pkgutil.resolve_name("double_dqn:compare")(plan.settings, plan)

    def _study(self, saved: Json) -> Json:
        if self.steps:
            raise InputError(
                "A study's runs keep no checkpoint. For more --steps, start a new one."
            )
        before, lesson = self._as_it_was(StudySettings, saved), lesson_named("train")
        env = Source(self.env).typed() if self.env else Source(before.env).found_in(self.run)
        rules = tuple(Source(rule).typed() for rule in self.baseline)
        settings = before.changed(env=env, arms=self.arms, baseline=rules).after(before, self.run)
        plan = Plan.load(settings, lesson, saved, self.env)
        home = vars(next(iter(plan.cells.values())))["home"]
        plan.add(plan_study(settings, lesson, self.arms), home)
        return run_study(plan)

    def _as_it_was(self, kind: type[E], saved: Json) -> E:
        """An experiment's settings, with this command's flags."""
        with archive.reading(self.run / SETTINGS):
            before = kind.from_saved(saved)
        here = dict(out=self.run, show=self.show, jobs=self.jobs, cluster=self.cluster)
        return before.changed(seeds=self.seeds or before.seeds, explain=False, **here)
