"""`dqnlab study`: several agents, held against random play and the user's rules."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from tyro.conf import Positional

from dqnlab.archive import Json
from dqnlab.envs.loading import split
from dqnlab.errors import InputError
from dqnlab.experiments.plan import (
    ExperimentSettings,
    Plan,
    baselines_by_name,
    setting_named,
)
from dqnlab.experiments.runner import file_name, runs_of
from dqnlab.experiments.study_report import report
from dqnlab.measure.scoring import RANDOM
from dqnlab.run import folder
from dqnlab.run.lesson import AnyLesson
from dqnlab.run.sources import Source
from dqnlab.settings import flags, valid
from dqnlab.settings.lessons import RunSettings
from dqnlab.settings.valid import Values

NATURAL = dict(double_q=False, dueling=False, prioritized=False, n_step=1, hold=1)
ARMS: dict[str, Values] = {
    "natural": NATURAL,
    "double": {**NATURAL, "double_q": True},
    "dueling": {**NATURAL, "dueling": True},
    "prioritized": {**NATURAL, "prioritized": True},
    "default": {},
}


@dataclass(kw_only=True)
class StudySettings(ExperimentSettings):
    """Train several agents on paired seeds, 5 by default, and hold them against random play and
    your own rules. Any other flag of `dqnlab train` may be given too, and changes `default`.

    dqnlab study shop.py:Shop --arms natural double --baseline shop.py:my_rule
    """

    command_name = "study"

    env: Positional[str] = ""
    """FILE.py:NAME of a class or a function, a registered id, or MODULE:ID."""
    env_args: tuple[str, ...] = ()
    """KEY=VALUE arguments for its constructor."""
    arms: tuple[str, ...] = ()
    """Any of natural, double, dueling, prioritized and default, or "NAME: SETTING=VALUE ...". By
    default, those five."""
    baseline: tuple[str, ...] = ()
    """Rules to compare with, each as FILE.py:FUNCTION."""
    steps: valid.Count | None = None
    """Training steps in each run."""

    def after(
        self, before: "StudySettings", path: Path, keep: Collection[str] | None = None
    ) -> "StudySettings":
        """With the seeds, arms and baselines that it had there, or only those named in `keep`."""

        def kept(names: Sequence[str], name_of: Callable[[str], str]) -> list[str]:
            return [x for x in names if keep is None or name_of(x) in keep]

        old_arms = kept(before.arms or [*ARMS], _arm_name) if self.arms else before.arms or ARMS
        arms = {_arm_name(x): x for x in (*old_arms, *self.arms)}
        old_rules = kept(before.baseline, lambda rule: split(rule)[1])
        rules = {split(x)[1]: x for x in (*old_rules, *self.baseline)}
        flag = "--baseline FILE.py:FUNCTION"
        return self.changed(
            arms=tuple(arms.values()),
            baseline=tuple(
                x if x in self.baseline else Source(x).found_in(path, flag) for x in rules.values()
            ),
            seeds=self.seeds or before.seeds,
        )


def plan_study(settings: StudySettings, lesson: AnyLesson, arms: Sequence[str]) -> Plan:
    """The environment and the baselines in `settings` must be code that the user trusts."""
    kind = lesson.settings
    given = settings.given(kind)
    if given.get("env"):
        raise InputError(f"A study has one environment, but got {settings.env} and {given['env']}.")
    given |= {"env": settings.env, "env_args": settings.env_args, "show": False}
    if settings.steps:
        given["steps"] = settings.steps
    changes = _read_arms(kind, arms, settings.varied(kind))
    baselines = baselines_by_name(settings.baseline, taken=[*map(_arm_name, settings.arms or ARMS)])
    return Plan.make(settings, lesson, given, changes, baselines, 5, lambda values: kind(**values))


def _arm_name(arm: str) -> str:
    return arm.rpartition(":")[0].strip() if ":" in arm else arm.strip()


def _read_arms(
    kind: type[RunSettings], words: Sequence[str], varied: str | None
) -> dict[str, Values]:
    arms: dict[str, Values] = {}
    for arm in words:
        name, pairs = _arm_name(arm), [x.partition("=") for x in arm.rpartition(":")[2].split()]
        if not (all(equals for _, equals, _ in pairs) if ":" in arm else name in ARMS):
            raise InputError(
                f"{arm!r} is not an arm. Write one of {', '.join(ARMS)}, or your own in quotes: "
                '"slow: learning_rate=0.0005 hidden=64,64"'
            )
        taken = [x.casefold() for x in (*arms, RANDOM, *(ARMS if ":" in arm else ()))]
        if name.casefold() in taken or folder.is_ours(file_name(name)) or not 0 < len(name) <= 60:
            raise InputError(f"An arm needs a name of its own, up to 60 letters, but got {name!r}.")
        own = {setting_named(kind, x): word for x, equals, word in pairs if equals}
        if {"seed", "env_args", "time_limit"} & set(own):
            raise InputError(
                f"All arms share their seeds and their problem, so {name} cannot change those."
            )
        if varied in (ARMS.get(name) or own):
            raise InputError(
                f"{varied} is being varied, but the arm {name} sets it, so its name would be "
                "false. Use --arms default, or arms of your own."
            )
        arms[name] = ARMS.get(name) or {x: flags.read_value(kind, x, y) for x, y in own.items()}
    return arms


def run_study(plan: Plan) -> Json:
    """Make the runs that are missing, and report. Returns the summary."""
    with runs_of(plan) as runs:
        runs.train()
        return report(runs).publish(runs.path, plan.settings.show)
