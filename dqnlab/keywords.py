"""Checks on the keywords of `DeepQNetwork`, and the defaults that depend on the input's shape."""

import math
import warnings
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any

import numpy as np

from dqnlab.errors import InputError

NATURE_CONV = [[32, 8, 4], [64, 4, 2], [64, 3, 1]]  # filters, size, stride (Mnih et al. 2015)
DISCRETISE = (
    "DQN picks from a list of actions, so a continuous space must be discretised: wrap the "
    "environment in gymnasium.wrappers.DiscretizeAction(env, bins=11)."
)

Rule = tuple[Callable[[Any], bool], str]


def _number(x: Any) -> bool:
    return isinstance(x, Real) and not isinstance(x, bool) and math.isfinite(x)


def _count(x: Any) -> bool:
    return _number(x) and isinstance(x, Integral) and int(x) >= 1


def _all(test: Callable[[Any], bool], length: int | None = None) -> Callable[[Any], bool]:
    return lambda x: isinstance(x, list | tuple) and length in (None, len(x)) and all(map(test, x))


def is_schedule(x: Any) -> bool:
    if not _all(_all(lambda v: _number(v) and v >= 0, length=2))(x):
        return False
    return len(x) > 0 and bool((np.diff([update for update, _ in x]) > 0).all())


def one_of(*names: str) -> Rule:
    return (lambda x: x in names, "one of " + ", ".join(map(repr, names)))


def optional(rule: Rule) -> Rule:
    return (lambda x: x is None or rule[0](x), rule[1])


COUNT: Rule = (_count, "a whole number of 1 or more")
WHOLE: Rule = (lambda x: _number(x) and _count(x + 1), "a whole number of 0 or more")
POSITIVE: Rule = (lambda x: _number(x) and x > 0, "a number above 0")
NOT_NEGATIVE: Rule = (lambda x: _number(x) and x >= 0, "a number of 0 or more")
FRACTION: Rule = (lambda x: _number(x) and 0 <= x <= 1, "a number from 0 to 1")
SWITCH: Rule = (lambda x: x in (True, False), "True or False")

RULES: dict[str, Rule] = {
    "n_actions": COUNT,
    "n_features": (
        lambda x: _all(_count)(x) and len(x) in (1, 3),
        "a vector's length, or an image's (frames, height, width)",
    ),
    "learning_rate": NOT_NEGATIVE,
    "reward_decay": FRACTION,
    "e_greedy": FRACTION,
    "replace_target_iter": COUNT,
    "memory_size": COUNT,
    "batch_size": COUNT,
    "e_greedy_increment": optional(NOT_NEGATIVE),
    "double_q": SWITCH,
    "dueling": SWITCH,
    "prioritized": SWITCH,
    "n_step": COUNT,
    "hidden": (_all(_count), "a list of layer sizes, such as (64, 64)"),
    "seed": optional(WHOLE),
    "conv": optional(
        (
            lambda x: x == "nature" or _all(_all(_count, length=3))(x),
            "'nature', or a list of (filters, size, stride)",
        )
    ),
    "init": optional(one_of("tutorial", "scaled")),
    "optimizer": one_of("rmsprop", "adam", "sgd"),
    "adam_epsilon": POSITIVE,
    "q_scale": (lambda x: _number(x) and 1e-15 <= x <= 1e15, "a number from 1e-15 to 1e15"),
    "loss": one_of("squared", "huber"),
    "lr_schedule": optional((is_schedule, "a list of (update, factor) with rising updates")),
    "max_grad_norm": optional(POSITIVE),
    "tau": optional((lambda x: _number(x) and 0 < x <= 1, "a number above 0, up to 1")),
    "priority_beta": FRACTION,
    "hold": COUNT,
    "threads": WHOLE,
}


def require(values: dict[str, Any], rules: dict[str, Rule]) -> None:
    for name, (test, expected) in rules.items():
        if name in values and not test(values[name]):
            raise InputError(f"{name} is {values[name]!r}, but it must be {expected}.")


def checked(arguments: dict[str, Any]) -> dict[str, Any]:
    """The constructor's arguments as plain data, with every default filled in."""
    if hasattr(arguments["n_actions"], "low"):  # a Gymnasium Box
        raise InputError(f"n_actions is {arguments['n_actions']}. {DISCRETISE}")
    given = {name: _plain(arguments[name]) for name in (*RULES, "input_mean", "input_std")}
    for name in ("n_features", "hidden"):
        given[name] = [given[name]] if _count(given[name]) else given[name]
    require(given, RULES)
    shape = given["n_features"]
    given["conv"] = _conv_layers(given["conv"], shape)
    if given["init"] is None:  # N(0, 0.3) suits one hidden layer, and blows up through more
        given["init"] = "scaled" if len(given["hidden"]) > 1 or len(shape) == 3 else "tutorial"
    if given["input_std"] is None:
        given["input_std"] = 255 if len(shape) == 3 else 1
    _check_scaling(given["input_mean"], given["input_std"], shape)
    if len(shape) == 3 and given["memory_size"] < 2 * shape[0]:
        raise InputError(
            f"memory_size is {given['memory_size']}, but one step between stacks of {shape[0]} "
            f"frames can take {2 * shape[0]} rows. Raise memory_size."
        )
    if 0 < given["e_greedy"] < 0.5:
        warnings.warn(
            f"e_greedy={given['e_greedy']} means {1 - given['e_greedy']:.0%} random actions: it "
            "is the chance of the greedy action, the opposite of the papers' epsilon. You may "
            f"want e_greedy={1 - given['e_greedy']:g}.",
            stacklevel=3,
        )
    return given


def _plain(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def _conv_layers(conv: Any, shape: list[int]) -> list[list[int]]:
    if len(shape) == 1:
        if conv:
            raise InputError(f"conv needs images, but n_features is {shape[0]}. Leave conv out.")
        return []
    side = min(shape[1:])
    if conv is None and side < 36:  # too small for the Nature net
        conv = [[16, min(3, side), 1]]
    layers: list[list[int]] = NATURE_CONV if conv in (None, "nature") else conv
    if shape[0] > 16 and shape[2] <= 4 < shape[1]:
        raise InputError(
            f"n_features is {tuple(shape)}, but frames or colours come first: "
            f"{(shape[2], *shape[:2])}. Move them with np.moveaxis(image, -1, 0)."
        )
    for number, (_, size, stride) in enumerate(layers, 1):
        if size > side:
            raise InputError(
                f"conv layer {number} is {size} wide, but images of {tuple(shape)} are {side} "
                "wide by then. Use smaller sizes or strides, or larger images."
            )
        side = (side - size) // stride + 1
    return layers


def _check_scaling(mean: Any, std: Any, shape: list[int]) -> None:
    try:
        both = np.stack([np.broadcast_to(np.asarray(x, float), shape) for x in (mean, std)])
        fine = np.isfinite(both).all() and (both[1] > 0).all()
    except (TypeError, ValueError):
        fine = False
    if not fine:
        raise InputError(
            f"input_mean and input_std must be finite numbers, or arrays that fit {tuple(shape)}, "
            "and input_std must be above 0."
        )
