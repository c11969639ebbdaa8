"""The settings that all lessons share. Each lesson's dataclass adds to these and sets defaults."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
from tyro.conf import Positional, Suppress

from dqnlab.settings import keywords, valid
from dqnlab.settings.valid import Count, NotNegative, Whole

Values = dict[str, Any]  # settings by name


class Seeds(NamedTuple):
    """A seed of its own for each use, so that no score is taken on episodes seen before."""

    training: int
    probes: int
    tests: int
    score: int

    @classmethod
    def of(cls, seed: int) -> Self:
        streams = np.random.SeedSequence(seed).spawn(len(cls._fields))
        return cls(*(int(stream.generate_state(1)[0] >> 2) for stream in streams))


class _StartsFromPreset(type):
    """Makes `Settings(preset=name, **changes)` start from that preset's values."""

    def __call__(cls: Any, **given: object) -> Any:
        preset = given.get("preset", "default")
        valid.check("preset", preset, valid.one_of("default", *cls.presets))
        if len(given) == len(dataclasses.fields(cls)):  # nothing is left to choose
            return super().__call__(**given)
        start = cls.presets.get(preset) or cls.defaults_for(given)
        if "steps" in given:  # it wins over a preset that would stop sooner
            start = {**start, "episodes": None}
        return super().__call__(**{**start, **given})


@dataclass(kw_only=True)
class RunSettings(keywords.TargetRule, metaclass=_StartsFromPreset):
    presets: ClassVar[dict[str, Values]] = {}  # an empty one is left to `defaults_for`

    preset: str = "default"
    """A named set of values for the other settings. Flags that you give win over it."""
    seed: Whole = 0
    """Fixes the first weights and every random draw: the same seed gives the same run."""
    steps: Count = 10_000
    """The most steps to take in the environment."""
    episodes: Count | None = None
    """Also stop after this many episodes."""
    reward_noise: NotNegative = 0.0
    """The standard deviation of noise added to the rewards that the agent learns from."""
    out: Path | None = None
    """The run's folder. By default, a new one under runs/."""
    show: bool = True
    """Open windows, where there is a display."""
    explain: bool = False
    """Stop at the first update, and step through the arithmetic in the terminal."""
    check_every: Count = 500
    """Steps between comparisons of Q with the true value."""
    checkpoint_every: Count = 10_000
    """Steps between the checkpoints that `dqnlab resume` goes on from."""

    @classmethod
    def defaults_for(cls, given: Values) -> Values:
        """The default preset's values that depend on other settings."""
        return {}

    @classmethod
    def marked(cls, mark: str) -> str | None:
        """The name of the setting that is a MAZE_FILE, or an ENVIRONMENT, if there is one."""
        found = valid.declarations(cls).items()
        return next((name for name, hints in found if mark in valid.parts_of(hints[0])), None)

    def extended(self, steps: int) -> Self:
        """With a new total of steps, and nothing else to stop it sooner. A learning rate that
        was to fall by the old end now falls by the new one."""
        before, after = (self.defaults_for({**vars(self), "steps": x}) for x in (self.steps, steps))
        follows_steps = (
            "lr_schedule" in before and before["lr_schedule"] == vars(self)["lr_schedule"]
        )
        schedule = {"lr_schedule": after["lr_schedule"]} if follows_steps else {}
        return self.changed(steps=steps, episodes=None, **schedule)

    @property
    def seeds(self) -> Seeds:
        return Seeds.of(self.seed)

    @property
    def learning_starts(self) -> int:
        """The steps before the first update."""
        return 0

    @property
    def halfway(self) -> float:
        """The step by which half of the updates are made."""
        return (self.learning_starts + self.steps) / 2

    def exploration_advice(self, more: bool) -> str:
        """The flags that make a run explore more, or less. Empty if it is meant to be as it is."""
        return "a lower --e-greedy" if more else "a larger --e-greedy-increment or --e-greedy"


@dataclass(kw_only=True)
class AgentSettings(keywords.Hyperparameters, RunSettings):
    learn_after: Whole = 200
    """Steps to store before the first update."""
    learn_every: Count = 1
    """Steps between updates."""

    learning_rate: float = 0.001
    replace_target_iter: int = 100
    memory_size: int = 10_000
    hidden: tuple[int, ...] = (64, 64)
    optimizer: Literal["rmsprop", "adam", "sgd"] = "adam"

    @property
    def learning_starts(self) -> int:
        return self.learn_after

    def for_agent(self) -> Values:
        """The settings that are keywords of `DeepQNetwork`."""
        values = {name: value for name, value in vars(self).items() if name in keywords.NAMES}
        if self.prioritized and self.priority_beta_increment is None:  # to 1, as in the paper
            values["priority_beta_increment"] = (1 - self.priority_beta) / self.updates
        return values

    @classmethod
    def scheduled(cls, values: Values, explore_for: float, slow_down_from: float) -> Values:
        """These values, and schedules that follow their steps. Both numbers are shares of the run:
        exploration falls over the first, and the learning rate after the second."""
        whole = cls.from_saved(values)
        return {
            **values,
            "e_greedy_increment": whole.e_greedy / (explore_for * whole.updates),
            "lr_schedule": ((slow_down_from * whole.updates, 1.0), (whole.updates, 0.02)),
        }

    @property
    def updates(self) -> int:
        """How many updates a whole run makes, but at least 1."""
        return max(self.steps // self.learn_every - self.learn_after // self.learn_every, 1)


@dataclass(kw_only=True)
class TableSettings(RunSettings, keywords.TableKeywords):
    def for_agent(self) -> Values:
        return {name: vars(self)[name] for name in valid.declarations(keywords.TableKeywords)}

    def exploration_advice(self, more: bool) -> str:
        less = "a larger --e-greedy" if self.e_greedy else ""  # the book means to play at random
        return "a lower --e-greedy" if more else less


@dataclass(kw_only=True)
class ProblemSettings(AgentSettings):
    """The settings of a lesson that takes a user's problem."""

    env: Positional[valid.Environment] = "Acrobot-v1"
    """FILE.py:NAME of a class or a function, a registered id, or MODULE:ID."""
    env_args: tuple[str, ...] = ()
    """KEY=VALUE arguments for its constructor. A value is a Python literal, or else text."""
    n_actions: Count | None = None
    """The number of actions, if the environment does not say."""
    time_limit: Count | None = None
    """Cut episodes off after this many steps. By default, only endless ones are cut, at 1,000."""
    test_every: Count | None = 5_000
    """Steps between tests of the greedy agent. With None, the last agent is always kept."""
    stop_above: valid.Number | None = None
    """Stop when a test averages more than this, and a longer one confirms it."""
    n_features: Suppress[tuple[int, ...] | None] = None  # those of a saved agent, to read it alike

    def for_agent(self) -> Values:
        return {
            name: x
            for name, x in super().for_agent().items()
            if name not in ("n_actions", "n_features")
        }
