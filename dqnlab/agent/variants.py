"""What lets a user change the class: a saved agent knows which class made it, and with what."""

from __future__ import annotations

import copy
import inspect
import warnings
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from dqnlab.agent.layers import USE_GET_VARIABLE
from dqnlab.agent.tf1 import tf
from dqnlab.archive import Data
from dqnlab.errors import InputError, UserCodeError
from dqnlab.settings.keywords import ADJUSTABLE
from dqnlab.settings.valid import plain

NETS = ("eval_net/", "target_net/")


class Call(NamedTuple):
    """The arguments that an agent's class was called with."""

    arguments: Sequence[object]
    keywords: Mapping[str, object]


class FixedKeyword:
    """A keyword's name as an attribute. To set it on a finished agent would change nothing, so
    that is refused."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __get__(self, agent: object, kind: type) -> object:
        if agent is None:
            return self
        if self.name not in vars(agent):
            raise AttributeError(f"{kind.__name__} has no attribute {self.name!r}")
        return vars(agent)[self.name]

    def __set__(self, agent: object, value: object) -> None:
        held, name = vars(agent), self.name
        is_the_users_own = name in held and name not in ("n_actions", "n_features", "memory_size")
        if "sess" in held and not is_the_users_own and plain(value) != vars(held["keywords"])[name]:
            advice = f"Give it to the constructor: {name}={value!r}"
            if name in ADJUSTABLE:
                advice = f"Set `{'epsilon' if name == 'e_greedy' else ADJUSTABLE[name]}` instead."
            raise InputError(f"Setting `{name}` on a finished agent would change nothing. {advice}")
        held[name] = value


@contextmanager
def explaining_slips(agent: object) -> Iterator[None]:
    """Add what to do to the usual errors of a changed `network`."""
    try:
        yield
    except AttributeError as error:
        if error.obj is agent:
            error.add_note(
                f"The graph is built inside super().__init__(...). If self.{error.name} is yours, "
                "set it before that call."
            )
        elif "Keras 3" in str(error):  # which has taken tf.layers away
            error.add_note(USE_GET_VARIABLE)
        raise


def is_data(value: object) -> bool:
    """Whether a file can hold it."""
    if isinstance(value, list | tuple):
        return all(map(is_data, value))
    if isinstance(value, np.ndarray | np.generic):
        return value.dtype.kind in "biuf"
    return value is None or isinstance(value, int | float | str)


def describe(agent: object, call: Call, ours: Collection[str]) -> Data:
    """The class, its arguments, and the attributes that are not `ours`."""
    parameters = inspect.signature(type(agent).__init__).parameters.values()
    by_name = [x for x in parameters if x.default is not x.empty and x.kind != x.POSITIONAL_ONLY]
    in_order = [x.name for x in parameters if x.kind <= x.POSITIONAL_OR_KEYWORD][1:]
    defaults = {x.name: x.default for x in by_name if x.name not in in_order[: len(call.arguments)]}
    own = {name: value for name, value in vars(agent).items() if name not in ours}
    return {
        "class": type(agent).__name__,
        "arguments": [x if is_data(x) else None for x in call.arguments],
        "keywords": {name: x for name, x in {**defaults, **call.keywords}.items() if is_data(x)},
        "unsaved_keywords": [name for name, x in call.keywords.items() if not is_data(x)],
        "attributes": {name: copy.deepcopy(x) for name, x in own.items() if is_data(x)},
        "unsaved_attributes": [name for name, x in own.items() if not (is_data(x) or _is_code(x))],
    }


def saved_calls(kind: type, state: Data, given: Mapping[str, object]) -> list[Call]:
    """The call that made the saved agent. Another class, or one whose arguments have changed
    since, gets the keywords that every agent has."""
    made_by, usual = state["made_by"], Call((), {**state["keywords"], **given})
    if made_by["class"] != kind.__name__ or "arguments" not in made_by:
        return [usual]
    keywords = {name: _as_it_was(value) for name, value in made_by["keywords"].items()}
    return [Call(list(map(_as_it_was, made_by["arguments"])), {**keywords, **given}), usual]


def construct(agent: object, calls: list[Call]) -> Call:
    """Run the constructor with the first of these calls that it takes."""
    try:
        agent.__init__(*calls[0].arguments, **calls[0].keywords)  # type: ignore[misc]
    except InputError:
        raise
    except Exception as error:  # the class is at fault, and not the file
        if isinstance(error, TypeError) and calls[1:]:
            return construct(agent, calls[1:])
        raise UserCodeError.from_error(error) from error
    return calls[0]


def restore_attributes(agent: object, state: Data, ours: Collection[str]) -> None:
    """A class gets back its own numbers, such as a temperature that falls as it learns."""
    made_by = state["made_by"]
    if made_by["class"] != type(agent).__name__:
        return
    for name, value in made_by.get("attributes", {}).items():
        now = getattr(agent, name, None)
        if name not in ours and is_data(now):
            vars(agent)[name] = plain(value) if isinstance(now, tuple) else value
    if state["memory"] and made_by.get("unsaved_attributes"):  # it is about to learn more
        warnings.warn(
            f"These attributes of {made_by['class']} begin afresh, since a file holds only "
            f"numbers, text, lists and arrays: {', '.join(made_by['unsaved_attributes'])}.",
            stacklevel=2,
        )


def require_same_weights(agent: object, state: Data, shapes: dict[str, tuple[int, ...]]) -> None:
    saved = {name: np.shape(value) for name, value in state["variables"].items()}
    for name in sorted(x for x in {*shapes, *saved} if x.startswith(NETS)):
        if shapes.get(name) != saved.get(name):
            then, now = (list(x[name]) if name in x else "missing" for x in (saved, shapes))
            raise _changed_net(agent, state, f"{name} was {then}, and is now {now}")


def require_same_q(agent: object, state: Data, q: np.ndarray) -> None:
    saved = state["probe_q"]
    is_conv = len(state["keywords"]["n_features"]) == 3  # a GPU rounds those more coarsely
    allowed = (1e-2 if is_conv else 1e-3) * np.abs(saved).max()
    allowed += 1e-5 * state["keywords"].get("q_scale", 1)  # a Q near 0 is mostly rounding
    if not np.allclose(q, saved, rtol=0, atol=allowed, equal_nan=True):
        worst = np.abs(q - saved).argmax()
        sign = f"the same weights gave a Q of {saved.flat[worst]:.3g}, and now {q.flat[worst]:.3g}"
        raise _changed_net(agent, state, sign)


def _changed_net(agent: object, state: Data, sign: str) -> InputError:
    theirs, ours = state["made_by"]["class"], type(agent).__name__
    if theirs != ours:
        return InputError(
            f"This agent was made by the class {theirs}, and in {ours} the net has changed: "
            f"{sign}. In Python, open it with {theirs}.load(...). For a command, add --script "
            f"FILE.py, naming a file that defines or imports {theirs}."
        )
    if lost := set(state["made_by"].get("unsaved_keywords", ())) - {"output_graph"}:
        return InputError(
            f"This agent was made with an argument that no file can hold, and without it the net "
            f"has changed: {sign}. Give it again, as in {ours}.load(path, {min(lost)}=...). For "
            "the commands, make it that argument's default."
        )
    return InputError(
        f"Since this agent was saved, the net has changed: {sign}. The file is unharmed. To open "
        f"it, put the net of {ours} back as it was. Or start a new run."
    )


def _as_it_was(value: object) -> object:
    """A file has only lists, and an argument is more often a tuple."""
    return plain(value) if isinstance(value, list) else value


def _is_code(value: object) -> bool:
    """A function, or a part of the graph. The constructor makes those again."""
    if isinstance(value, list | tuple):
        return all(map(_is_code, value))
    return callable(value) or isinstance(value, tf.Tensor | tf.Operation | tf.Variable)
