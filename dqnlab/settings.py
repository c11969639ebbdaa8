"""The settings that all lessons share. Each lesson's dataclass adds to these and sets defaults."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Literal

import numpy as np

from dqnlab import keywords
from dqnlab.keywords import COUNT, FRACTION, NOT_NEGATIVE, POSITIVE, WHOLE, optional

RULES = {
    "seed": WHOLE,
    "steps": COUNT,
    "episodes": optional(COUNT),
    "check_every": COUNT,
    "checkpoint_every": COUNT,
    "learn_after": WHOLE,
    "learn_every": COUNT,
    "test_every": optional(COUNT),
    "test_episodes": WHOLE,
    "final_tests": WHOLE,
    "no_ops": WHOLE,
    "actions": (lambda x: COUNT[0](x) and x > 1, "a whole number of 2 or more"),
    "pixel_scale": POSITIVE,
    "exploration": (
        lambda x: keywords.is_schedule(x) and all(y <= 1 for _, y in x),
        "pairs of a rising step and a chance from 0 to 1",
    ),
    "games": COUNT,
    "size": COUNT,
    "time_limit": optional(COUNT),
    "slip": FRACTION,
    "reward_noise": NOT_NEGATIVE,
    "reward_decay": FRACTION,
}
STREAMS = ("training", "probes", "tests", "score")


class _AppliesPresets(type):
    """Makes `Settings(preset=name, **changes)` start from that preset's values.

    The default preset holds whatever has been tuned for the environment.
    """

    def __call__(cls: Any, **given: Any) -> Any:
        tuned = cls.tuned.get(given.get("env", getattr(cls, "env", None)), {})
        name, presets = given.get("preset", "default"), {"default": tuned, **cls.presets}
        keywords.require({"preset": name}, {"preset": keywords.one_of(*presets)})
        return super().__call__(**{**presets[name], **given})


@dataclass(kw_only=True)
class RunSettings(metaclass=_AppliesPresets):
    lesson: ClassVar[str]
    presets: ClassVar[dict[str, dict[str, Any]]] = {}
    tuned: ClassVar[dict[str, dict[str, Any]]] = {}  # by environment
    less_exploration: ClassVar[str] = "a larger --e-greedy-increment or --e-greedy"  # advice
    without_stop: ClassVar[dict[str, Any]] = {}  # the changes that make it train on when solved

    preset: str = "default"
    """A named set of values for the other settings. Flags that you give win over it."""
    seed: int = 0
    """Fixes the first weights and every random draw: the same seed gives the same run."""
    steps: int = 10_000
    """The most steps to take in the environment."""
    episodes: int | None = None
    """Also stop after this many episodes."""
    double_q: bool = False
    """Let one estimate pick the next action and another value it."""
    reward_decay: float = 0.9
    """The discount, gamma."""
    reward_noise: float = 0.0
    """The standard deviation of noise added to the rewards that the agent learns from."""
    out: Path | None = None
    """The run's folder. By default, a new one under runs/."""
    show: bool = True
    """Open windows, where there is a display."""
    explain: bool = False
    """Stop at the first update, and step through the arithmetic in the terminal."""
    check_every: int = 500
    """Steps between comparisons of Q with the true value."""
    checkpoint_every: int = 10_000
    """Steps between the checkpoints that `dqnlab resume` goes on from."""

    def __post_init__(self) -> None:
        keywords.require(vars(self), RULES)

    def seed_for(self, stream: str) -> int:
        """A seed of its own for each use, so that no score is taken on episodes seen before."""
        sequence = np.random.SeedSequence(self.seed, spawn_key=[STREAMS.index(stream)])
        return int(sequence.generate_state(1)[0] >> 2)


@dataclass(kw_only=True)
class AgentSettings(RunSettings):
    learn_after: int = 200
    """Steps to store before the first update."""
    learn_every: int = 1
    """Steps between updates."""
    learning_rate: float = 0.001
    """The optimizer's step size."""
    lr_schedule: tuple[tuple[float, float], ...] = ()
    """Pairs of UPDATE FACTOR that scale the learning rate, joined by straight lines."""
    e_greedy: float = 0.9
    """The final chance of the greedy action. Exploration is 1 minus this."""
    e_greedy_increment: float | None = None
    """If given, the chance of the greedy action starts at 0 and rises this much each update."""
    hold: int = 1
    """Keep to one random action for up to this many steps, to get further from the start."""
    replace_target_iter: int = 100
    """Updates between replaces of the target net. 1 switches the target net off."""
    memory_size: int = 10_000
    """Steps kept for replay."""
    batch_size: int = 32
    """Steps drawn from memory for each update."""
    hidden: tuple[int, ...] = (64, 64)
    """The sizes of the dense layers."""
    dueling: bool = False
    """Learn a state's value apart from each action's advantage."""
    prioritized: bool = False
    """Replay surprising steps more often."""
    n_step: int = 1
    """Real rewards to add up before trusting the target net."""
    optimizer: Literal["rmsprop", "adam", "sgd"] = "adam"
    """The rule that turns gradients into steps."""
    loss: Literal["squared", "huber"] = "squared"
    """How a TD error is counted. Huber limits the pull of large ones."""
    max_grad_norm: float | None = None
    """Clip the gradient to this length."""
    tau: float | None = None
    """Instead of replacing the target net, move it this far toward the eval net each update."""

    def __post_init__(self) -> None:
        super().__post_init__()
        keywords.require(self.for_agent(), keywords.RULES)

    def for_agent(self) -> dict[str, Any]:
        """The settings that are keywords of `DeepQNetwork`."""
        values = {name: value for name, value in vars(self).items() if name in keywords.RULES}
        return {**values, "lr_schedule": self.lr_schedule or None}


def from_json(kind: Any, values: dict[str, Any]) -> Any:
    """A settings dataclass from what settings.json holds."""

    def restored(value: Any) -> Any:
        return tuple(map(restored, value)) if isinstance(value, list) else value

    names = {field.name for field in dataclasses.fields(kind)}
    return kind(**{name: restored(value) for name, value in values.items() if name in names})
