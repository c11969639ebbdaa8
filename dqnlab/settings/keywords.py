"""The keywords of `DeepQNetwork`. A line here is also a flag, a check, a saved value and a row
of the reference, which `docs/make_reference.py` writes."""

import dataclasses
import itertools
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Literal, NoReturn, Self

import numpy as np
from numpy.typing import ArrayLike
from tyro.conf import DisallowNone

from dqnlab.errors import InputError
from dqnlab.settings import valid
from dqnlab.settings.valid import Count, Fraction, Learning, NotNegative, Positive, Range, Whole

NATURE_CONV = ((32, 8, 4), (64, 4, 2), (64, 3, 1))  # filters, size, stride (Mnih et al. 2015)
DISCRETISE = (
    "DQN picks from a list of actions, so a continuous space must be discretised: wrap the "
    "environment in gymnasium.wrappers.DiscretizeAction(env, bins=11)."
)
# What the tutorial's other scripts use, and what to write here instead.
TUTORIAL_NAMES = {
    "DoubleDQN": "Import DeepQNetwork, and write DeepQNetwork(..., double_q=True).",
    "DuelingDQN": "Import DeepQNetwork, and write DeepQNetwork(..., dueling=True).",
    "DQNPrioritizedReplay": "Import DeepQNetwork, and write DeepQNetwork(..., prioritized=True).",
    "sess": "Leave out sess=, and delete the tf.Session, tf.variable_scope and initializer lines: "
    "each agent has its own session, RL.sess.",
    "q": "Write RL.q_his, which has the mean max Q of each update, or call RL.plot_q().",
}
SHAPE = Range(
    lambda x: valid.is_list(x, valid.is_whole) and len(x) in (1, 3),
    "a vector's length, or an image's (frames, height, width)",
)
LAYERS = Range(
    lambda x: (
        valid.is_list(x, lambda units: valid.is_whole(units, 1, 65_536))
        and len(x) <= 100
        and sum(a * b for a, b in itertools.pairwise(x)) <= 100_000_000
    ),
    "a list of layer sizes, such as (64, 64). The limits are 100 layers, 65,536 units in a layer "
    "and 100,000,000 weights",
)
PLACES = Range(lambda x: valid.is_list(x, lambda i: valid.is_whole(i, 0)), "a list of places")
SCHEDULE = Range(valid.is_schedule, "a list of (update, factor) with rising updates")
RATE = Range(lambda x: valid.is_number(x, 0, 1) and x > 0, "a number above 0, up to 1")
SCALE = Range(lambda x: valid.is_number(x, 1e-15, 1e15), "a number from 1e-15 to 1e15")


@dataclass(kw_only=True)
class Hyperparameters(valid.Checked):
    """The keywords that are also flags of every lesson with a net. Where the constructor's
    signature has a default of its own, which is the tutorial's, this one is only for lessons."""

    # -- The net
    hidden: Annotated[tuple[int, ...], LAYERS] = (64, 64)
    """The sizes of the dense ReLU layers."""
    dueling: bool = False
    """Learn a state's value apart from each action's advantage."""
    value_scale: Positive = 1
    """With `dueling`, the value head's output is multiplied by this. A value adds up many rewards,
    so it is far larger than an advantage, and the factor lets the net reach it sooner."""
    layer_norm: bool = False
    """Give each dense layer's units a mean of 0 and a spread of 1, before the ReLU (Ba et al.
    2016). Then the size of the inputs does not matter, and the units cannot all die."""
    pad_edges: bool = True
    """Add zeros to a conv layer's input, if its stride would leave the last rows or columns
    unseen."""
    input_squash: Positive | None = None
    """Scaled inputs larger than this grow only as their logarithm, so that none drowns the rest."""
    fit_q_scale: bool = False
    """Change `q_scale` if the rewards turn out to be far larger or smaller than it."""

    # -- The target
    reward_decay: Fraction = 0.9
    """The discount, gamma."""
    replace_target_iter: Learning[Count] = 100
    """Updates between replaces of the target net. The first update replaces it. A value of 1
    switches the target net off."""
    tau: Annotated[float, RATE] | None = None
    """Instead of replacing the target net, move it this far toward the eval net each update."""
    n_step: Count = 1
    """Real rewards to add up before trusting the target net."""
    cut_returns: bool = False
    """End such a sum before a random action, so that exploring does not count against the greedy
    policy."""

    # -- The update
    learning_rate: Learning[NotNegative] = 0.001
    """The optimizer's step size."""
    lr_schedule: Learning[Annotated[tuple[tuple[float, float], ...], SCHEDULE]] = ()
    """Pairs of an update and a factor on the learning rate, joined by straight lines."""
    optimizer: Literal["rmsprop", "adam", "sgd"] = "adam"
    """The rule that turns gradients into steps: `rmsprop`, `adam` or `sgd`."""
    adam_epsilon: Learning[Positive] = 1e-8
    """Keeps Adam's steps small where gradients are tiny. It is TensorFlow's "epsilon hat", which
    is not PyTorch's `eps`."""
    loss: Learning[Literal["squared", "huber"]] = "squared"
    """How a TD error counts: `squared`, or `huber`, which is half the square within `q_scale` and
    a straight line beyond."""
    max_grad_norm: Learning[Positive | None] = None
    """Clip the whole gradient to this length."""

    # -- Replay
    memory_size: Count = 10_000
    """Rows of the replay memory, which is allocated once."""
    batch_size: Learning[Annotated[int, valid.whole(1, 65_536)]] = 32
    """Rows drawn from the memory for each update, with replacement."""
    prioritized: bool = False
    """Replay surprising steps more often: in proportion to (abs(TD error) / q_scale + 0.001)
    ^ 0.6."""
    priority_beta: Learning[Fraction] = 0.5
    """The exponent of the importance weights, which undo the skew of prioritized replay. They are
    scaled so that a batch's largest is 1."""
    priority_beta_increment: Learning[NotNegative | None] = None
    """If given, `priority_beta` rises this much each update, up to 1. If it is not, a lesson sets
    it so that 1 is reached at the end of the run."""

    # -- Exploring
    e_greedy: Learning[Fraction] = 0.9
    """The chance of the GREEDY action. Logs and plots show `exploration`, which is 1 minus it."""
    e_greedy_increment: Learning[NotNegative | None] = None
    """If given, the chance of the greedy action starts at 0, and rises this much each update, up
    to `e_greedy`."""
    hold: Learning[Count] = 1
    """The most steps for which one random action is repeated. Single random steps tend to cancel
    out, and a repeated one gets further. Half of the repeats last one step, a sixth last two, and
    longer ones are rarer still. Greedy play goes on in stretches of the same lengths."""

    # -- The run
    threads: Learning[Whole] = 1
    """Threads for the arithmetic; 0 is every core. A conv net's rounding depends on it. If
    your program ran TensorFlow before its first agent, your program's threads are used."""
    cuda: valid.Incidental[DisallowNone[bool | None]] = None
    """True demands a GPU, and False keeps the net on the CPU. By default, a net for images takes a
    GPU if there is one that can serve it."""


@dataclass(kw_only=True)
class Keywords(Hyperparameters):
    double_q: bool = False
    """Let the eval net pick the next action, and the target net value it."""
    n_actions: Count
    """Actions are 0 to `n_actions - 1`."""
    n_features: Annotated[tuple[int, ...], SHAPE]
    """A vector's length, or `(frames, height, width)` for images."""
    seed: Whole | None = None
    """Fixes the first weights and every draw. On the CPU, the same seed gives the same run."""
    conv: valid.ConvLayers | None = None
    """`"nature"`, or a `(filters, size, stride)` for each layer. For images, None means the Nature
    layers, or one layer of 16 3x3 filters below 36 pixels."""
    init: Literal["tutorial", "scaled"] | None = None
    """The first weights. `"tutorial"`: weights N(0, 0.3), biases 0.1. `"scaled"`: spread
    1 / sqrt(inputs), a tenth of that in the last layer, biases 0.01 (0 in conv layers). None picks
    `"scaled"` for images or several hidden layers."""
    image_dtype: Literal["uint8", "float32"] = "uint8"
    """How images are stored: `"uint8"` for whole numbers from 0 to 255, or `"float32"`."""
    input_rows: Annotated[tuple[int, int], valid.SPAN] | None = None
    """For images: the net sees only `image[:, first:end]`, such as a screen without its score."""
    input_mean: ArrayLike = 0
    """The net sees `(observation - input_mean) / input_std`."""
    input_std: ArrayLike | None = None
    """None is 1 for vectors and 255 for images."""
    input_markers: Annotated[tuple[int, ...], PLACES] = ()
    """The places of inputs that hold markers far from their other values, such as -9999. With
    `input_squash`, those inputs are squashed much sooner."""
    q_scale: Annotated[float, SCALE] = 1
    """The size of a usual reward. The net learns Q in these units, so rewards of 0.001 or 1,000
    are learned like rewards of 1. Q and the cost keep the rewards' own units."""
    reading: str | None = None
    """`dqnlab train` sets this. It tells `act` the form of a problem's observations and actions."""

    @classmethod
    def read(cls, arguments: Mapping[str, object]) -> Self:
        """From the constructor's arguments, in any of the allowed forms."""
        if unknown := sorted(set(arguments) - set(NAMES)):
            advice = TUTORIAL_NAMES.get(unknown[0], f"It has: {', '.join(NAMES)}.")
            raise TypeError(f"DeepQNetwork has no keyword {unknown[0]!r}. {advice}")
        given = {name: valid.plain(x) for name, x in arguments.items()}
        if hasattr(given["n_actions"], "low"):  # a Gymnasium Box
            raise InputError(f"n_actions is {given['n_actions']}. {DISCRETISE}")
        for name in ("n_features", "hidden"):
            if valid.is_whole(given.get(name)):
                given[name] = (given[name],)
        if given.get("lr_schedule", ()) is None:
            del given["lr_schedule"]
        if given.get("conv") == "nature":
            given["conv"] = NATURE_CONV
        return cls(**given)

    @property
    def images(self) -> bool:
        return len(self.n_features) == 3

    @property
    def rows_seen(self) -> slice:
        return slice(*self.input_rows or (0, self.n_features[1]))

    def padding(self, length: int, size: int, stride: int) -> int:
        """The rows or columns to add, so that a conv layer's last stride reaches the edge."""
        return (size - length) % stride if self.pad_edges else 0

    def __post_init__(self) -> None:
        """Check the keywords together, and fill in the defaults that depend on the input."""
        super().__post_init__()
        self.conv = self._conv_layers()
        if self.init is None:  # N(0, 0.3) suits one hidden layer, and blows up through more
            self.init = "scaled" if len(self.hidden) > 1 or self.images else "tutorial"
        if self.input_std is None:
            self.input_std = 255 if self.images else 1
        self._check_scaling()
        frames = self.n_features[0]
        if self.images and self.memory_size < 2 * frames:
            raise InputError(
                f"memory_size is {self.memory_size}, but one step between stacks of {frames} "
                f"frames can take {2 * frames} rows. Raise memory_size."
            )
        if 0 < self.e_greedy < 0.5:
            warnings.warn(
                f"e_greedy={self.e_greedy} means {1 - self.e_greedy:.0%} random actions: it is "
                "the chance of the greedy action, the opposite of the papers' epsilon. You may "
                f"want e_greedy={1 - self.e_greedy:g}.",
                stacklevel=6,
            )

    def _conv_layers(self) -> tuple[tuple[int, int, int], ...]:
        shape = self.n_features
        if not self.images:
            for name in ("conv", "input_rows"):
                if vars(self)[name]:
                    raise InputError(
                        f"{name} needs images, but n_features is {shape[0]}. Leave {name} out."
                    )
            return ()
        if shape[0] > 16 and shape[2] <= 4 < shape[1]:
            raise InputError(
                f"n_features is {shape}, but frames or colours come first: "
                f"{(shape[2], *shape[:2])}. Move them with np.moveaxis(image, -1, 0)."
            )
        rows = self.rows_seen
        if rows.stop > shape[1]:
            raise InputError(f"input_rows ends at {rows.stop}, but images have {shape[1]} rows.")
        side = min(rows.stop - rows.start, shape[2])
        usual = NATURE_CONV if side >= 36 else ((16, min(3, side), 1),)
        layers = usual if self.conv is None else self.conv
        for number, (_, size, stride) in enumerate(layers, 1):
            if size > side:
                raise InputError(
                    f"conv layer {number} is {size} wide, but images of {shape} are {side} "
                    "wide by then. Use smaller sizes or strides, or larger images."
                )
            side = (side + self.padding(side, size, stride) - size) // stride + 1
        return layers

    def _check_scaling(self) -> None:
        try:
            mean, std = (
                np.broadcast_to(np.asarray(x, float), self.n_features)
                for x in (self.input_mean, self.input_std)
            )
            fine = bool(np.isfinite([mean, std]).all() and (std > 0).all())
        except (TypeError, ValueError):
            fine = False
        if max(self.input_markers, default=0) >= self.n_features[-1]:
            raise InputError(f"input_markers has {max(self.input_markers)}, which is no input.")
        if not fine:
            raise InputError(
                "input_mean and input_std must be finite numbers, or arrays that fit "
                f"{self.n_features}, and input_std must be above 0."
            )


NAMES = tuple(field.name for field in dataclasses.fields(Keywords))
# The keywords that an agent holds as attributes, which may be changed between updates.
ADJUSTABLE = {
    "double_q": "double_q",
    "learning_rate": "lr",
    "reward_decay": "gamma",
    "e_greedy": "epsilon_max",
    "e_greedy_increment": "epsilon_increment",
    "replace_target_iter": "replace_target_iter",
    "batch_size": "batch_size",
    "priority_beta": "priority_beta",
}


def missing_class(name: str) -> NoReturn:
    """For `from RL_brain import DoubleDQN`, and its like."""
    if "DQN" in name and name in TUTORIAL_NAMES:
        raise ImportError(f"There is no {name}. {TUTORIAL_NAMES[name]}")
    raise AttributeError(f"module 'RL_brain' has no attribute {name!r}")
