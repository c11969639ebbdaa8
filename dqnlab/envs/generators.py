"""A problem's random generators: finding, seeding, saving and restoring them."""

import random
from collections.abc import Iterator
from typing import Any

import gymnasium as gym
import numpy as np

from dqnlab.records import RandomState
from dqnlab.settings.valid import plain

Generator = random.Random | np.random.Generator | np.random.RandomState
GLOBALS: dict[str, Any] = {"random": random, "numpy.random": np.random}  # each acts as a generator


def held_by(env: object) -> dict[str, Generator]:
    """Those that a problem keeps as attributes, other than Gymnasium's own, and its spaces'."""
    env = getattr(env, "unwrapped", env)
    kinds = (random.Random, np.random.Generator, np.random.RandomState)
    attributes = getattr(env, "__dict__", {}).items()
    found = {name: x for name, x in attributes if type(x) in kinds and "np_random" not in name}
    for name in ("action_space", "observation_space"):
        found |= _of_space(name, getattr(env, name, None))
    return found


def _of_space(name: str, space: object) -> Iterator[tuple[str, Generator]]:
    """A space has none until something draws from it."""
    if isinstance(space, gym.Space) and space._np_random:
        yield name, space.np_random
    parts = getattr(space, "spaces", ())
    for key, part in parts.items() if isinstance(parts, dict) else enumerate(parts):
        yield from _of_space(f"{name}.{key}", part)


def seed_all(generators: dict[str, Generator], seed: int) -> None:
    for i, (name, generator) in enumerate(generators.items()):
        own = seed if name in (*GLOBALS, "np_random") else seed + 7_919_000 * i  # so no two agree
        if isinstance(generator, np.random.Generator):
            generator.bit_generator.state = type(generator.bit_generator)(own).state
        else:
            generator.seed(own % 2**32)


def get_states(generators: dict[str, Generator]) -> RandomState:
    def state(generator: Any) -> object:
        if isinstance(generator, np.random.Generator):
            return generator.bit_generator.state
        return generator.getstate() if hasattr(generator, "getstate") else generator.get_state()

    return {name: state(generator) for name, generator in generators.items()}


def set_states(generators: dict[str, Any], states: RandomState) -> None:
    for name in generators.keys() & states.keys():
        generator, state = generators[name], states[name]
        if isinstance(generator, np.random.Generator):
            generator.bit_generator.state = state
        elif hasattr(generator, "setstate"):
            generator.setstate(state if isinstance(state, tuple) else plain(state))
        else:
            generator.set_state(tuple(state))
