"""`dqnlab study`: several agents, held against random play and the user's rules."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import scipy
from tyro.conf import Positional

from dqnlab.archive import Json
from dqnlab.envs.loading import split
from dqnlab.errors import InputError
from dqnlab.experiments import verdicts
from dqnlab.experiments.method import method
from dqnlab.experiments.plan import (
    RANDOM,
    Cell,
    ExperimentSettings,
    Plan,
    baselines_by_name,
    setting_named,
)
from dqnlab.experiments.report import Files, Report, Table
from dqnlab.experiments.results import Key, Results, with_measures
from dqnlab.experiments.runner import Runs, file_name, runs_of
from dqnlab.plots.experiments import draw_against, draw_learning
from dqnlab.plots.figures import Drawing
from dqnlab.records import Outcome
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
POINTS = 30  # on a learning curve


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

    def after(self, before: "StudySettings", path: Path) -> "StudySettings":
        """A study only grows: it keeps the arms, baselines and seeds that it had in that folder."""
        arms = {_arm_name(arm): arm for arm in (*(before.arms or ARMS), *self.arms)}
        rules = {split(rule)[1]: Source(rule) for rule in (*before.baseline, *self.baseline)}
        return self.changed(
            arms=tuple(arms.values()),
            baseline=tuple(x.found_in(path, "--baseline FILE.py:FUNCTION") for x in rules.values()),
            seeds=self.seeds or before.seeds,
        )


# ---------------------------------------------------------------------- the plan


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
        if varied in own:
            raise InputError(f"{varied} is being varied, so {name} cannot also set it.")
        arms[name] = ARMS.get(name) or {x: flags.read_value(kind, x, y) for x, y in own.items()}
    return arms


# ---------------------------------------------------------------------- the report


def run_study(plan: Plan) -> Json:
    """Make the runs that are missing, and report. Returns the summary."""
    with runs_of(plan) as runs:
        runs.train()
        return _report(runs).publish(runs.path, plan.settings.show)


def _report(runs: Runs) -> Report:
    plan, outcomes = runs.plan, list(runs.finished.values())
    results = runs.results(lambda _, found: with_measures(found.score, found.measures))
    groups = [results.at(value) for value in results.values]
    differences = verdicts.differences([group["reward"] for group in groups])
    each, verdict = [], []
    table = Table([plan.varied, "policy"] if plan.varied else ["policy"], results.metrics)
    for value, group, found in zip(results.values, groups, differences, strict=True):
        each.append({**group.scores(), "differences": [x.as_json() for x in found]})
        lines = verdicts.on_scores(group["reward"], found)
        if plan.varied:
            lines = [f"With {plan.varied}={value}:", *(f"  {line}" for line in lines)]
        verdict += lines
        table.add(group, *([str(value)] if plan.varied else []))

    cut_at = min((x.cut_at for x in outcomes if x.cut_at), default=None)
    words = "\n".join(_with_caveats(verdict, results, outcomes, cut_at))
    paragraph = method(plan, results.seeds, [x.scored_episodes for x in outcomes], cut_at)
    summary = results.summary({**results.scores(), "verdict": words, "method": paragraph}, each)
    files: Files = {"method.txt": f"{paragraph}\n", "seeds.csv": results.rows("seed", "policy")}
    drawings = {**_against_values(plan, results), **_learning_curves(runs, results)}
    return Report(
        summary,
        f"Means over {len(results.seeds)} seeds, with 95% intervals:\n\n{table}\n\n{words}",
        {**table.files(), **files},
        {f"{name}.{end}": draw for name, draw in drawings.items() for end in ("png", "pdf")},
        dpi=300,
    )


def _with_caveats(
    verdict: list[str], results: Results, outcomes: Sequence[Outcome], cut_at: int | None
) -> Iterator[str]:
    if cut_at and results.varied != "time_limit" and any(x.longest > cut_at for x in outcomes):
        yield (
            f"There is no verdict. Some policies can play for ever, and were cut off at {cut_at:,} "
            "steps, while others played longer. Start a new study with a --time-limit."
        )
    else:
        yield from verdict
        if results.lost:
            seeds = ", ".join(map(str, results.lost))
            yield f"Failed seeds are left out for every policy: {seeds}."
        if cut_at:
            yield f"Some episodes were cut off at {cut_at:,} steps."
    if not all(x.repeats for x in outcomes):
        yield (
            "One seed did not give the same episode twice. If the problem has random numbers that "
            "--seed cannot reach, it does not repeat, and the pairing cancels no luck."
        )


def _against_values(plan: Plan, results: Results) -> dict[str, Drawing]:
    drawings: dict[str, Drawing] = {}
    for i, metric in enumerate(results.metrics if plan.varied else ()):
        numbers, name = results.by_value(metric), file_name(f"vary-{metric[:60]}")
        is_taken = name.casefold() in map(str.casefold, drawings)
        drawings[f"{name}-{i}" if is_taken else name] = partial(
            draw_against,
            name=str(plan.varied).removeprefix("env."),
            values=list(map(str, plan.values)),
            arms={arm: numbers[arm] for arm in plan.agents},
            baselines={rule: numbers[rule] for rule in plan.baselines},
            label=f"{metric} of an episode",
        )
    return drawings


def _learning_curves(runs: Runs, results: Results) -> dict[str, Drawing]:
    plan, drawings = runs.plan, dict[str, Drawing]()
    for value in plan.values:
        found = {x: [runs.finished[Key(x, s, value)] for s in results.seeds] for x in plan.agents}
        # Tests are fairer to compare with a baseline, but long episodes leave too few of them.
        tested = all(len(run.tests["step"]) >= 5 for each in found.values() for run in each)
        steps, curves = {}, {}
        for arm, each in found.items():
            steps[arm] = np.linspace(0, plan.cells[Cell(arm, value)].steps, POINTS + 1)[1:]
            tables = [run.tests if tested else run.episodes for run in each]
            curves[arm] = np.array([_curve(steps[arm], *table.values()) for table in tables])
        scores = results.at(value)["reward"]
        name = file_name(f"learning-{plan.varied}={value}") if plan.varied else "learning"
        drawings[name] = partial(
            draw_learning,
            steps=steps,
            arms=curves,
            baselines={rule: scores[rule].mean() for rule in plan.baselines},
            label="reward of a test episode" if tested else "reward of a training episode",
        )
    return drawings


def _curve(ends: np.ndarray, steps: np.ndarray, rewards: np.ndarray) -> np.ndarray:
    """The mean reward in each stretch of steps. A test may be only an episode or two, so each
    stretch is averaged with its neighbours. One with no reward takes theirs."""
    stretch = np.minimum(np.maximum(np.ceil(steps / ends[0] - 0.25) - 1, 0), len(ends) - 1)
    filled = np.unique(stretch).astype(int)
    means = [rewards[stretch == i].mean() for i in filled]
    if not means:
        return np.full(len(ends), np.nan)
    return scipy.ndimage.uniform_filter1d(np.interp(ends, ends[filled], means), 3, mode="nearest")
