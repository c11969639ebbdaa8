"""A study's settings, and the plan that they stand for."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tyro.conf import Positional

from dqnlab.envs import loading
from dqnlab.errors import InputError
from dqnlab.lesson import AnyLesson
from dqnlab.records import folder, sources
from dqnlab.settings import flags, valid
from dqnlab.settings.lessons import RunSettings, Values
from dqnlab.studies.plan import Cell, Plan, SweepSettings, setting_named
from dqnlab.studies.study_trials import RANDOM, AgentTrial, BaselineTrial, baselines_by_name
from dqnlab.studies.trial import Key, Trial

NATURAL = dict(double_q=False, dueling=False, prioritized=False, n_step=1, hold=1)
ARMS: dict[str, Values] = {
    "natural": NATURAL,
    "double": {**NATURAL, "double_q": True},
    "dueling": {**NATURAL, "dueling": True},
    "prioritized": {**NATURAL, "prioritized": True},
    "default": {},
}
# What Windows does not allow in a folder's name, and names that would lead elsewhere.
UNSAFE = re.compile(
    r'[<>:"/\\|?*\x00-\x1f]|^\.|[. ]$|^(?=(con|prn|aux|nul|com\d|lpt\d|seeds)(\.|$)).', re.I
)


@dataclass(kw_only=True)
class StudySettings(SweepSettings):
    """Train several agents on paired seeds, 5 by default, and hold them against random play and
    your own rules. Any other flag of `dqnlab train` may be given too, and changes `default`.

    dqnlab study shop.py:Shop --arms natural double --baseline shop.py:my_rule
    """

    env: Positional[str] = ""
    """FILE.py:NAME of a class or a function, a registered id, or MODULE:ID."""
    env_args: tuple[str, ...] = ()
    """KEY=VALUE arguments for its constructor."""
    arms: tuple[str, ...] = ()
    """Any of natural, double, dueling, prioritized and default, or "NAME: SETTING=VALUE ...". By
    default, those five."""
    baseline: tuple[str, ...] = ()
    """Rules to compare with, each as FILE.py:FUNCTION."""
    vary: tuple[str, ...] = ()
    """NAME and some values: repeat it all for each. env.KEY is an argument of the constructor."""
    steps: valid.Count | None = None
    """Training steps in each run."""


@dataclass
class StudyPlan(Plan):
    baselines: dict[str, str] = field(default_factory=dict)  # each one's rule, by its name

    @property
    def agents(self) -> list[str]:
        return [arm for arm in self.arms if arm not in self.baselines]

    def fingerprint(self, cell: Cell) -> str:
        rule = self.baselines.get(cell[0], RANDOM)
        code = loading.code_used_by(rule, sources.pack_code(rule) or b"")
        return hashlib.sha256(super().fingerprint(cell).encode() + code).hexdigest()

    def to_time(self, keys: Sequence[Key]) -> list[Key]:
        return [key for key in keys if key.arm not in self.baselines]

    def _trial(self, key: Key, settings: RunSettings, file: bytes | None) -> Trial:
        if rule := self.baselines.get(key.arm):
            return BaselineTrial(self.lesson, settings, file, rule, sources.pack_code(rule))
        within = file_name(f"{self.varied}={key.value}") if self.varied else ""
        return AgentTrial(
            self.lesson, settings, file, Path(within, file_name(key.arm), str(key.seed))
        )


def file_name(words: str) -> str:
    return UNSAFE.sub(lambda found: f"%{ord(found[0]):02X}", words)


def plan_study(settings: StudySettings, lesson: AnyLesson) -> StudyPlan:
    """The environment and the baselines in `settings` must be code that the user trusts."""
    kind = lesson.settings
    given = flags.typed(kind, settings.lesson_flags) if settings.lesson_flags else {}
    if given.get("env"):
        raise InputError(f"A study has one environment, but got {settings.env} and {given['env']}.")
    given |= {"env": settings.env, "env_args": settings.env_args, "show": False}
    given |= {"steps": settings.steps} if settings.steps else {}
    arms = _read_arms(kind, settings)
    baselines = baselines_by_name(settings.baseline, taken=list(arms))
    varied, values = _read_variation(kind, settings)
    for name, own in {"the flags": given, **arms}.items():
        if varied in own and name not in ARMS:
            raise InputError(f"{varied} is being varied, so {name} cannot also set it.")
    cells = {
        (name, value): kind(**{**given, **arms.get(name, {}), **change})
        for value, change in values.items()
        for name in (*arms, *baselines)
    }
    for value in values:  # a bad problem is refused before any run
        lesson.judge(cells[RANDOM, value]).task.make(None).close()
    seeds = range(settings.seed, settings.seed + (settings.seeds or 5))
    return StudyPlan(lesson, cells, seeds, varied, baselines)


def arm_name(arm: str) -> str:
    return arm.rpartition(":")[0].strip() if ":" in arm else arm.strip()


def _read_arms(kind: type[RunSettings], settings: StudySettings) -> dict[str, Values]:
    arms: dict[str, Values] = {}
    for arm in settings.arms or ARMS:
        name, pairs = arm_name(arm), [x.partition("=") for x in arm.rpartition(":")[2].split()]
        if (":" not in arm and name not in ARMS) or (":" in arm and not all(x[1] for x in pairs)):
            raise InputError(
                f"{arm!r} is not an arm. Write one of {', '.join(ARMS)}, or your own in quotes: "
                '"slow: learning_rate=0.0005 hidden=64,64"'
            )
        taken = [
            x.casefold()
            for x in (*arms, RANDOM, *folder.OUR_FILES, *(ARMS if ":" in arm else ()))
            if x != "seeds"
        ]
        if name.casefold() in taken or not 0 < len(name) <= 60:
            raise InputError(f"An arm needs a name of its own, up to 60 letters, but got {name!r}.")
        changes = {setting_named(kind, x, settings.env): word for x, _, word in pairs if ":" in arm}
        if {"seed", "env_args", "time_limit"} & set(changes):
            raise InputError(
                f"All arms share their seeds and their problem, so {name} cannot change those."
            )
        arms[name] = ARMS.get(name) or {
            x: flags.read_value(kind, x, word) for x, word in changes.items()
        }
    return arms


def _read_variation(
    kind: type[RunSettings], settings: StudySettings
) -> tuple[str | None, dict[str | None, Values]]:
    if not settings.vary:
        return None, {None: {}}
    name, *words = settings.vary
    if len({word.casefold() for word in words}) < max(len(words), 2) or name == "seed":
        raise InputError(
            "--vary takes a name and two or more different values: --vary env.users 5 10"
        )
    if name.startswith("env."):
        key = name.removeprefix("env.")
        if key in loading.read_arguments(settings.env_args):
            raise InputError(f"{name} is being varied, so --env-args cannot also set it.")
        return name, {word: {"env_args": (*settings.env_args, f"{key}={word}")} for word in words}
    name = setting_named(kind, name, settings.env)
    return name, {word: {name: flags.read_value(kind, name, word)} for word in words}
