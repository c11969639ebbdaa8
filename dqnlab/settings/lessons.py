"""The settings that lessons share, and the order in which their values win."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from tyro.conf import Positional, Suppress

from dqnlab.errors import InputError
from dqnlab.settings import keywords, source, valid
from dqnlab.settings.valid import (
    Count,
    Fraction,
    Incidental,
    Learning,
    Length,
    Logging,
    NotNegative,
    OfTheTask,
    Values,
    Whole,
)

SCHEDULES = ("lr_schedule", "e_greedy_increment", "exploration")
NEEDS_A_CLASS = "Those arguments are for a class of yours. Add --agent FILE.py:CLASS."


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


@dataclass(kw_only=True, init=False)
class RunSettings(valid.Checked):
    """Train an agent."""

    presets: ClassVar[dict[str, Values]] = {}  # an empty one is left to `defaults_for`

    double_q: Learning[bool] = False
    """Let one estimate pick the next action, and another value it."""
    preset: str = "default"
    """A named set of values."""
    steps: Length[Count] = 10_000
    """The most steps to take in the environment."""
    seed: Whole = 0
    """Fixes the first weights and every random draw."""
    explain: Incidental[bool] = False
    """Step through each update's arithmetic in the terminal."""

    # -- The target
    reward_decay: Fraction = 0.9
    """The discount, gamma."""
    reward_noise: OfTheTask[NotNegative] = 0.0
    """The standard deviation of noise added to the rewards that the agent learns from."""

    # -- The run
    episodes: Length[Count | None] = None
    """Also stop after this many episodes."""
    out: Incidental[Path | None] = None
    """The run's folder. By default, a new one under runs/."""
    show: Incidental[bool] = True
    """Open windows, where there is a display."""
    check_every: Logging[Count] = 500
    """Steps between comparisons of Q with the true value."""
    checkpoint_every: Logging[Count] = 10_000
    """Steps between the checkpoints that `dqnlab resume` goes on from."""

    planned_steps: Suppress[Incidental[int | None]] = None  # that the schedules fit, if not `steps`

    def __init__(self, **given: Any) -> None:
        """The script's lines come first. A preset wins over them, and what is given over both."""
        lines = valid.defaults(type(self))
        if unknown := given.keys() - lines.keys():
            raise TypeError(f"{type(self).__name__} has no setting {min(unknown)!r}.")
        name = {**lines, **given}["preset"]
        valid.check("preset", name, valid.one_of("default", *self.presets))
        preset: Values = {}
        if len(given) < len(lines):  # or nothing is left to choose
            source.refuse_idle_lines(type(self))
            preset = self.presets.get(name) or self.defaults_for(given)
        if "steps" in given:  # then no count of episodes ends the run sooner
            given.setdefault("episodes", None)
        for setting, value in {**lines, **preset, **given}.items():
            setattr(self, setting, valid.plain(value))
        self.__post_init__()

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        source.adopt_lines(cls, init=False)
        cls.__init__ = cls.__init__  # type: ignore[method-assign]  # so that @dataclass leaves it

    @classmethod
    def defaults_for(cls, given: Values) -> Values:
        """The default preset: the values that follow from other settings."""
        return {}

    @classmethod
    def script_lines(cls) -> Values:
        """The values that the lesson's script itself sets."""
        written = {name for script in source.script_classes(cls) for name in vars(script)}
        return {name: valid.plain(x) for name, x in valid.defaults(cls).items() if name in written}

    @classmethod
    def for_lesson(cls) -> Values:
        """The keywords of `Lesson` that suit these settings."""
        return {}

    def extended(self, steps: int) -> Self:
        """With a new total of steps, and nothing else to stop it sooner. Every schedule that was
        fitted to the old total is now that of the new one."""
        schedules = self._refitted(steps, SCHEDULES)
        return self.changed(steps=steps, episodes=None, planned_steps=None, **schedules)

    def fit_to(self, steps: int) -> None:
        """For a run that a count of episodes will end after about so many steps."""
        if steps < self.steps:
            sizes = self._refitted(steps, ("learn_after", "check_every", "test_every"))
            vars(self).update(sizes, **self._refitted(steps, SCHEDULES, sizes), planned_steps=steps)

    def _refitted(self, steps: int, names: Sequence[str], also: Values | None = None) -> Values:
        """Those of these settings that follow the steps, at their values for this many."""
        given = {x: value for x, value in vars(self).items() if x not in (*names, "planned_steps")}
        before = self.defaults_for({**given, "steps": self.planned_steps or self.steps})
        after = self.defaults_for({**given, **(also or {}), "steps": steps})
        return {x: after[x] for x in names if x in before and before[x] == vars(self)[x]}

    def for_agent(self) -> Values:
        """The settings that are keywords of the agent."""
        return {name: value for name, value in vars(self).items() if name in keywords.NAMES}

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
        return self.halfway_to(self.steps)

    def halfway_to(self, steps: int) -> float:
        """The same, for a run that ended after so many steps."""
        return (self.learning_starts + steps) / 2

    def exploration_advice(self, more: bool) -> str:
        """The flags that make a run explore more, or less. Empty if it is meant to be as it is."""
        return "a lower --e-greedy" if more else "a larger --e-greedy-increment or --e-greedy"


class AgentSettings(RunSettings, keywords.Hyperparameters):
    """Train a DQN."""

    agent: valid.AgentClass | None = None
    """FILE.py:CLASS of your own agent. That is a subclass, or an edited copy of RL_brain.py."""
    agent_args: tuple[str, ...] = ()
    """KEY=VALUE arguments of that class's own."""
    home: Suppress[Incidental[str | None]] = None  # the folder that the user's code runs in

    # -- The update
    learn_after: Learning[Whole] = 200
    """Steps to store before the first update."""
    learn_every: Learning[Count] = 1
    """Steps between updates."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.agent_args and not self.agent:
            raise InputError(NEEDS_A_CLASS)

    @property
    def learning_starts(self) -> int:
        return self.learn_after

    @property
    def updates(self) -> int:
        """How many updates a whole run makes, but at least 1."""
        steps = self.planned_steps or self.steps
        return max(steps // self.learn_every - self.learn_after // self.learn_every, 1)

    def for_agent(self) -> Values:
        values = super().for_agent()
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


class TableSettings(RunSettings):
    """Train a Q table."""

    learning_rate: Fraction = 0.2
    """The step size: how far an entry moves toward its target."""
    settle_after: Learning[Count | None] = None
    """An entry's step size has halved after this many visits, and keeps falling."""
    e_greedy: Fraction = 0.9
    """The chance of the greedy action. Exploration is 1 minus this."""

    def for_agent(self) -> Values:
        return {**super().for_agent(), "settle_after": self.settle_after}

    def exploration_advice(self, more: bool) -> str:
        less = "a larger --e-greedy" if self.e_greedy else ""  # the book means to play at random
        return "a lower --e-greedy" if more else less


class ProblemSettings(AgentSettings):
    """Train a DQN on a problem. Exploration and the learning rate fall in step with --steps.

    dqnlab train Acrobot-v1
    dqnlab train shop.py:Shop --env-args price=3 --steps 40000
    """

    env: Positional[OfTheTask[valid.Environment]] = "Acrobot-v1"
    """FILE.py:NAME of a class or a function, a registered id, or MODULE:ID."""
    env_args: OfTheTask[tuple[str, ...]] = ()
    """KEY=VALUE arguments for its constructor. A value is a Python literal, on, off, or text."""
    n_actions: Count | None = None
    """The number of actions, if the environment does not say."""
    time_limit: OfTheTask[Count | None] = None
    """Cut episodes off after this many steps. By default, only endless ones are cut, at 1,000."""
    test_every: Learning[Count | None] = 5_000
    """Steps between tests of the greedy agent. With None, the last agent is always kept."""
    stop_above: Length[valid.Number | None] = None
    """Stop when a test averages more than this, and a longer one confirms it."""
    measure: Logging[valid.Ways] = ()
    """NAME=HOW: what counts of a measure's values in an episode. HOW is sum, mean, last or off."""
    # Those of a saved agent, so that the problem is read alike.
    n_features: Suppress[Incidental[tuple[int, ...] | None]] = None

    @classmethod
    def defaults_for(cls, given: Values) -> Values:
        """These follow the steps, unless the script has a line for them."""
        steps, lines = cls.from_saved(given).steps, cls.script_lines()
        sizes = dict(
            learn_after=min(steps // 10, 1_000),
            memory_size=min(max(steps, 100_000), 500_000),
            check_every=max(steps // 30, 200),
            test_every=max(steps // 30, 200),
            checkpoint_every=max(steps // 30, cls.checkpoint_every),
        )
        values = cls.scheduled({**sizes, **lines, **given}, explore_for=0.3, slow_down_from=0.2)
        return {**values, **lines}

    @classmethod
    def for_lesson(cls) -> Values:
        return dict(
            without_stop=dict(stop_above=None),
            without_tests=dict(test_every=None),
            comparison_steps=30_000,
        )

    def for_agent(self) -> Values:
        values = super().for_agent()
        del values["n_actions"], values["n_features"]  # the problem itself is asked for those
        return values
