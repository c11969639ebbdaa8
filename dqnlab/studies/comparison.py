"""A comparison's settings, and the plan that they stand for."""

import dataclasses
from dataclasses import dataclass

from dqnlab import shell
from dqnlab.errors import InputError
from dqnlab.lesson import AnyLesson
from dqnlab.records import sources
from dqnlab.settings import flags, source
from dqnlab.settings.lessons import RunSettings, Values
from dqnlab.settings.valid import ENVIRONMENT
from dqnlab.studies.plan import INCIDENTAL, Cell, Plan, SweepSettings, setting_named

Arms = dict[str, Values] | None  # a script's own two, which --compare replaces
CHECKS = 40  # comparisons with the truth in each run, at most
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


@dataclass(kw_only=True)
class ComparisonSettings(SweepSettings):
    """Compare double_q off and on over paired seeds: 10 of them, or 3 for Atari. Any other flag of
    the task's lesson, such as --learning-rate, may be given too, and holds for both arms.

    dqnlab double --task maze --reward-noise 1
    dqnlab double --vary actions 3 11 41
    """

    task: str = "pendulum"
    """pendulum, trap, maze, cartpole, frozenlake, pong, max-of-noise, maximization-bias, an Atari
    or Gymnasium id, or FILE.py:NAME."""
    compare: tuple[str, ...] = ("double_q",)
    """NAME of a switch, or NAME and two values: what differs between the arms."""
    vary: tuple[str, ...] = ()
    """NAME and some values: repeat the comparison for each, and draw bias against them."""
    preset: str | None = None
    """One of the lesson's presets."""
    steps: int | None = None
    """Steps in each run."""
    reward_noise: float | None = None
    """The standard deviation of noise added to the rewards."""
    actions: int | None = None
    """The number of actions, for pendulum and the two textbook cases."""
    reward_decay: float | None = None
    """The discount, gamma."""
    replace_target_iter: int | None = None
    """Updates between replaces of the target net."""
    layout: str | None = None
    """For the maze: a maze file, or one of cliff, lake, pits, rooms."""
    slip: float | None = None
    """For the maze: the chance that a move slips sideways."""

    def __init_subclass__(cls) -> None:
        source.adopt_lines(cls, init=True)

    @property
    def knobs(self) -> Values:
        return {name: vars(self)[name] for name in KNOBS if vars(self)[name] is not None}

    def command(self) -> str:
        """The command line that gives these numbers again."""
        words = ["dqnlab", "double", *self.lesson_flags]
        for setting in dataclasses.fields(ComparisonSettings):
            name, value = setting.name, vars(self)[setting.name]
            if name not in (*INCIDENTAL, "lesson_flags") and value != setting.default:
                values = value if isinstance(value, tuple) else [value]
                words += ["--" + name.replace("_", "-"), *map(str, values)]
        return shell.join(words)


def plan_comparison(settings: ComparisonSettings, lesson: AnyLesson, arms: Arms = None) -> Plan:
    kind, changes = lesson.settings, changes_of_cells(lesson.settings, settings, arms)
    given = {setting_named(kind, name, settings.task): x for name, x in settings.knobs.items()}
    given |= flags.typed(kind, settings.lesson_flags) if settings.lesson_flags else {}
    given |= {"preset": settings.task} if settings.task in kind.presets else {}
    given |= {"preset": settings.preset} if settings.preset else {}
    if settings.task != lesson.name and (name := kind.marked(ENVIRONMENT)):
        given[name] = settings.task = sources.trust(settings.task)
    differing = {name for own in changes.values() for name in own}
    for name in (*lesson.without_tests, "episodes", "stop_above", "check_every"):
        if name in given or name in differing:
            raise InputError(
                f"A comparison trains both arms for all its --steps, and sets {name} itself."
            )
    for name in given.keys() & differing:
        raise InputError(f"{name} is being compared or varied, so it cannot also be fixed.")

    cells = {cell: _settings_of_cell(lesson, {**given, **own}) for cell, own in changes.items()}
    seeds = range(settings.seed, settings.seed + (settings.seeds or (3 if lesson.slow else 10)))
    return Plan(lesson, cells, seeds, varied_setting(kind, settings))


def compared_setting(kind: type[RunSettings], settings: ComparisonSettings) -> str:
    return setting_named(kind, next(iter(settings.compare), ""), settings.task)


def varied_setting(kind: type[RunSettings], settings: ComparisonSettings) -> str | None:
    return setting_named(kind, settings.vary[0], settings.task) if settings.vary else None


def changes_of_cells(
    kind: type[RunSettings], settings: ComparisonSettings, arms: Arms = None
) -> dict[Cell, Values]:
    """What sets each arm apart, at each varied value."""
    if not arms or settings.compare != ComparisonSettings.compare:
        arms = _arms_to_compare(kind, settings)
    if len(arms) != 2:
        raise InputError(f"A comparison has two arms, not {len(arms)}. For more, use dqnlab study.")
    arms = {
        arm: {setting_named(kind, name, settings.task): x for name, x in own.items()}
        for arm, own in arms.items()
    }
    compared, varied = {x for own in arms.values() for x in own}, varied_setting(kind, settings)
    if "steps" in compared:
        raise InputError("Both arms take the same number of steps. Try: --vary steps 1000 2000")

    values: dict[str | None, Values] = {None: {}}
    if varied:
        values = {
            word: {varied: flags.read_value(kind, varied, word)} for word in settings.vary[1:]
        }
        if len(values) < max(len(settings.vary) - 1, 2) or varied in (*compared, "seed"):
            raise InputError(
                "--vary takes a setting that is not the one compared, and two or more different "
                "values: --vary reward_noise 0 1 2"
            )
    return {(arm, value): {**arms[arm], **own} for value, own in values.items() for arm in arms}


def _arms_to_compare(kind: type[RunSettings], settings: ComparisonSettings) -> dict[str, Values]:
    compared, words = compared_setting(kind, settings), settings.compare[1:]
    if not words and isinstance(getattr(kind, compared), bool):
        words = ("False", "True")
    if len(words) != 2:
        raise InputError(f"--compare {compared} needs two values, as in: --compare n_step 1 3")
    sides = [flags.read_value(kind, compared, word) for word in words]
    names = [f"{compared}={word}" for word in words]
    if compared == "double_q":
        names = ["double" if side else "natural" for side in sides]
    if names[0] == names[1]:
        names[1] += " again"
    return {name: {compared: side} for name, side in zip(names, sides, strict=True)}


def _settings_of_cell(lesson: AnyLesson, given: Values) -> RunSettings:
    start = {"steps": lesson.comparison_steps} if lesson.comparison_steps else {}
    if lesson.settings(**given).episodes:  # a preset that counts them would end the arms apart
        start = start or {"steps": lesson.settings(**{**given, "preset": "default"}).steps}
    values = {**start, **given, **lesson.without_tests, "episodes": None, "show": False}
    settings: RunSettings = lesson.settings(**values)
    checks = min(CHECKS, max(10, settings.steps // settings.check_every))
    values["check_every"] = max(settings.steps // checks, 1)
    if settings.learning_starts >= settings.steps:  # or the agents would never learn
        values["learn_after"] = settings.steps // 4
    settings = lesson.settings(**values)
    lesson.judge(settings).task.make(None).close()  # a bad task is refused before any run
    return settings
