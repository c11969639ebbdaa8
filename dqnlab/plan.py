"""From a comparison's settings to the list of runs that it needs."""

import dataclasses
import shlex
from dataclasses import dataclass, field
from typing import Any

from dqnlab import trust
from dqnlab.cli import parse
from dqnlab.errors import InputError
from dqnlab.settings import RunSettings
from dqnlab.trial import Trial

# The comparison's own flags that are handed on to the lesson.
KNOBS = (
    "steps",
    "reward_noise",
    "actions",
    "reward_decay",
    "replace_target_iter",
    "layout",
    "slip",
)
ALIASES = {"discount": "reward_decay", "replace_interval": "replace_target_iter"}
# These change where or how a comparison runs, and none of its numbers.
INCIDENTAL = ("jobs", "cluster", "out", "show", "explain")
NOT_COMPARABLE = (*INCIDENTAL, "preset", "check_every", "checkpoint_every", "env", "episodes")
CHECKS = 40  # comparisons with the truth in each run, at most


@dataclass(frozen=True)
class Task:
    lesson: Any  # a lesson's module: Settings, make_judge and train
    defaults: dict[str, Any] = field(default_factory=dict)  # the user's flags win over these
    fixed: dict[str, Any] = field(default_factory=dict)  # these win over the user's flags
    seeds: int = 10
    slow: bool = False  # say beforehand how long it will take


@dataclass(frozen=True)
class Plan:
    task: Task
    seeds: list[int]
    compared: str  # the setting that differs between the arms
    arms: tuple[str, str]
    varied: str | None
    values: list[str | None]  # of the varied setting
    trials: dict[tuple[str | None, str, int], Trial]  # by value, arm and seed
    notes: set[str]


def plan_trials(settings: Any, task: Task) -> Plan:
    kind = task.lesson.Settings
    given = {name: getattr(settings, name) for name in KNOBS if getattr(settings, name) is not None}
    for name in given:
        _setting(kind, name, settings.task)
    start = {**task.defaults, **given}
    if kind.lesson == "train":
        start["env"] = settings.task = trust.typed_by_user(settings.task)
    flags = [*(["--preset", settings.preset] if settings.preset else []), *settings.lesson_flags]

    compared, sides = _compared(kind, settings)
    varied = None
    values: list[str | None] = [None]
    if settings.vary:
        varied, values = _setting(kind, settings.vary[0], settings.task), list(settings.vary[1:])
        if len(set(values)) < max(len(values), 2) or varied in (compared, "seed"):
            raise InputError(
                "--vary takes a setting that is not the one compared, and two or more different "
                "values: --vary reward_noise 0 1 2"
            )
    typed = {x.split("=")[0].replace("_", "-") for x in flags}
    for name in (*task.fixed, "episodes", "stop_above", "check_every"):
        if name in (compared, varied) or "--" + name.replace("_", "-") in typed:
            raise InputError(
                f"A comparison trains both arms for all its --steps, and sets {name} itself."
            )
    for name in filter(None, (compared, varied)):
        spellings = {_flag(kind, name, value)[0] for value in ("true", "false")}
        if name in given or spellings & typed:
            raise InputError(f"{name} is being compared or varied, so it cannot also be fixed.")

    arms = [f"{compared}={side}" for side in sides]
    if compared == "double_q":
        arms = ["double" if _is_true(side) else "natural" for side in sides]
    if arms[0] == arms[1]:
        arms[1] += " again"
    seeds = list(range(settings.seed, settings.seed + (settings.seeds or task.seeds)))
    trials, notes = {}, set()
    for value in values:
        for arm, side in zip(arms, sides, strict=True):
            own = _flag(kind, compared, side) + (
                _flag(kind, varied, value) if varied and value else []
            )
            base = _for_comparison(parse(kind, flags + own, **start), task)
            if getattr(base, "learn_after", 0) >= base.steps:  # or the agents would never learn
                base.learn_after = base.steps // 4
                notes.add(
                    f"Runs of {base.steps:,} steps start learning after {base.learn_after:,}."
                )
            task.lesson.make_judge(base)  # a bad maze or environment is refused before any run
            for seed in seeds:
                lesson_settings = dataclasses.replace(base, seed=base.seed + seed)
                trials[value, arm, seed] = Trial.pack(task.lesson.train, lesson_settings)
    by_seed = dict(sorted(trials.items(), key=lambda item: item[0][2]))
    return Plan(task, seeds, compared, (arms[0], arms[1]), varied, values, by_seed, notes)


def command(settings: Any) -> str:
    """The command line that gives these numbers again."""
    words = ["dqnlab", "double", *settings.lesson_flags]
    for setting in dataclasses.fields(settings):
        name, value = setting.name, getattr(settings, setting.name)
        if name not in (*INCIDENTAL, "lesson_flags") and value != setting.default:
            values = value if isinstance(value, tuple) else [value]
            words += ["--" + name.replace("_", "-"), *map(str, values)]
    return shlex.join(words)


def _compared(kind: type[RunSettings], settings: Any) -> tuple[str, list[str]]:
    name, *sides = settings.compare or ("",)
    name = _setting(kind, name, settings.task)
    if not sides and _is_switch(kind, name):
        sides = ["False", "True"]
    if len(sides) != 2:
        raise InputError(f"--compare {name} needs two values, as in: --compare n_step 1 3")
    return name, sides


def _setting(kind: type[RunSettings], name: str, task: str) -> str:
    name = name.replace("-", "_")
    name = ALIASES.get(name, name)
    names = sorted({field.name for field in dataclasses.fields(kind)} - set(NOT_COMPARABLE))
    if name not in names:
        raise InputError(f"The task {task} has no setting {name!r}. It has: {', '.join(names)}.")
    return name


def _is_switch(kind: type[RunSettings], name: str) -> bool:
    return isinstance(getattr(kind, name), bool)


def _is_true(word: str) -> bool:
    if word.lower() not in ("true", "on", "1", "false", "off", "0"):
        raise InputError(f"{word!r} is not a value for a switch. Write on or off.")
    return word.lower() in ("true", "on", "1")


def _flag(kind: type[RunSettings], name: str, value: str) -> list[str]:
    """A setting and its value, as the lesson's command line takes them. 64,64 is a list."""
    flag = name.replace("_", "-")
    if _is_switch(kind, name):
        return [f"--{flag}" if _is_true(value) else f"--no-{flag}"]
    return [f"--{flag}", *(value.split(",") if isinstance(getattr(kind, name), tuple) else [value])]


def _for_comparison(settings: Any, task: Task) -> Any:
    if settings.episodes:  # a preset that counts episodes would end the arms at different steps
        usual = task.defaults.get("steps", type(settings).steps)
        preset_steps = type(settings)(preset=settings.preset).steps
        settings.steps = usual if settings.steps == preset_steps else settings.steps
    checks = min(CHECKS, max(10, settings.steps // settings.check_every))
    changes = dict(episodes=None, show=False, check_every=max(settings.steps // checks, 1))
    return dataclasses.replace(settings, **changes, **task.fixed)
