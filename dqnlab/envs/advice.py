"""Refusals of a problem's form. Each has code to paste, made from what the problem really did."""

import inspect
import reprlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

ONE_AGENT = "dqnlab trains one agent only, so several must become one that chooses for them all."
FOR_STEP = """\
Put this below your class, and name Adapted instead. Check that its names fit your values:

class Adapted({name}):
    def step(self, action):
        {given} = super().step(action)
        return {wanted}"""
FOR_A_TEAM = """\
For PettingZoo's parallel form, put this below your class, and name Adapted instead:

class Adapted:
    def __init__(self, **arguments):
        from gymnasium.spaces import Dict
        self.team = {name}(**arguments)
        names = self.team.possible_agents
        self.action_space = Dict({{x: self.team.action_space(x) for x in names}})

    def reset(self, seed=None):
        self.seen = dict(self.team.reset(seed=seed)[0])
        return self.seen

    def step(self, action):
        actions = {{x: action[x] for x in self.team.agents}}
        seen, rewards, ended, cut_off, _ = self.team.step(actions)
        self.seen.update(seen)
        return self.seen, sum(rewards.values()), all(ended.values()), all(cut_off.values()), {{}}"""
FOR_ATTRIBUTES = """\
Put this below your class, and name Adapted instead:

def Adapted({parameters}, **arguments):
{lines}
    return {name}(**arguments)"""


def on_form(env: object) -> str | None:
    """Why an object is no problem at all, if it is not."""
    name = type(env).__name__
    if hasattr(env, "possible_agents"):
        return f"{name} has several agents. {ONE_AGENT} {FOR_A_TEAM.format(name=name)}"
    if not callable(getattr(env, "step", None)):
        return f"A problem needs reset() and step(action), but {reprlib.repr(env)} has no step."
    if not callable(getattr(env, "reset", None)):
        return (
            f"{name} has no reset(). Add a method `def reset(self):` that sets everything up for a "
            "new episode, and returns its first observation."
        )
    return None


def on_arguments(make: Callable[..., Any], name: str, given: Mapping[str, object]) -> str:
    parameters = inspect.signature(make).parameters
    takes = f"{name} takes the arguments ({', '.join(parameters)}), but got ({', '.join(given)})."
    if attributes := [x for x in given if x not in parameters and hasattr(make, x)]:
        code = FOR_ATTRIBUTES.format(
            name=name,
            parameters=", ".join(f"{x}={name}.{x}" for x in attributes),
            lines="\n".join(f"    {name}.{x} = {x}" for x in attributes),
        )
        return f"{takes} {attributes[0]} is an attribute of the class, and not an argument. {code}"
    needed = [x for x, p in parameters.items() if p.default is p.empty and "VAR" not in p.kind.name]
    example = " ".join(f"{x}=..." for x in needed or list(parameters)[:1])
    return f"{takes} Give them as: --env-args {example}" if example else takes


def on_step(env: object, result: object, seen: object, reason: str) -> str:
    """`seen` is an earlier observation, which shows which of the values is one."""
    said = f"step() returned {reprlib.repr(result)}, but {reason}."
    order = "The order is: observation, reward, done, and perhaps a dict of info."
    values = list(result) if isinstance(result, tuple | list) else []
    names = _names_of(values, seen)
    found = dict(zip(names, values, strict=True))
    if not {"observation", "reward"} <= found.keys():
        return f"{said} {order}"
    reward = _as_one("sum", "reward", found["reward"])
    done = _as_one("all", "done", found["done"]) if "done" in found else "False"
    code = FOR_STEP.format(
        name=type(env).__name__,
        given=", ".join(names),
        wanted=f"observation, {reward}, {done}, {'info' if 'info' in found else '{}'}",
    )
    if reward != "reward":
        order = f"{ONE_AGENT} It earns the sum of their rewards. "
        order += "A MultiDiscrete action_space gives each of them an action."
    if isinstance(found.get("done"), bool | np.bool_) and names[1:3] == ["done", "reward"]:
        order += " If your reward really is True or False, return float(reward) instead."
    return f"{said} {order}\n{code}"


def _names_of(values: Sequence[object], seen: object) -> list[str]:
    """Each test names the first value that passes it, and has no name yet."""
    tests: list[tuple[str, Callable[[Any], bool]]] = [
        ("observation", lambda x: type(x) is type(seen) and _shape(x) == _shape(seen)),
        ("observation", lambda x: _shape(x) == _shape(seen) and _kind(x) != "b"),
        ("done", lambda x: _kind(x) == "b"),
        ("reward", lambda x: _kind(x) in ("i", "u", "f") and not isinstance(x, Mapping)),
        ("reward", lambda x: _kind(x) in ("i", "u", "f")),
        ("done", lambda x: _kind(x) in ("i", "u", "f") and _shape(x) == () and x in (0, 1)),
        ("info", lambda x: isinstance(x, dict)),
    ]
    names = ["_"] * len(values)
    for name, test in tests:
        places = [i for i, value in enumerate(values) if names[i] == "_" and test(value)]
        if places and name not in names:
            names[places[0]] = name
    return names


def _as_one(how: str, name: str, value: object) -> str:
    if isinstance(value, Mapping):
        return f"{how}({name}.values())"
    return name if _shape(value) in ((), (1,)) else f"{how}({name})"


def _shape(value: object) -> tuple[object, ...]:
    if isinstance(value, Mapping):
        return tuple(value)
    return (len(value),) if isinstance(value, list | tuple) else getattr(value, "shape", ())


def _kind(value: object) -> str:
    """numpy's letter for the numbers in it: b for True or False, i or u for whole, f for others."""
    parts = list(value.values()) if isinstance(value, Mapping) else value
    try:
        return np.asarray(parts).dtype.kind if np.size(parts) else ""  # type: ignore[arg-type]
    except ValueError:
        return ""
