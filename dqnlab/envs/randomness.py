"""The random generators that a user's problem may draw from, and how to seed and keep them."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest import mock

import numpy as np

from dqnlab.archive import Data
from dqnlab.settings.valid import plain

Generator = random.Random | np.random.Generator | np.random.RandomState
GLOBALS: dict[str, Any] = {"random": random, "numpy.random": np.random}  # each acts as a generator


@contextmanager
def seeded_construction(seed: int) -> Iterator[None]:
    """Seed the global generators, and any that numpy or Gymnasium makes with no seed meanwhile."""
    seed_all(GLOBALS, seed)
    entropy = random.Random(f"entropy {seed}").getrandbits
    with mock.patch("numpy.random.bit_generator.randbits", entropy, create=True):
        yield


def held_by(env: object) -> dict[str, Generator]:
    """The generators that a problem keeps as attributes, other than Gymnasium's own."""
    attributes = getattr(getattr(env, "unwrapped", env), "__dict__", {}).items()
    kinds = (random.Random, np.random.Generator, np.random.RandomState)
    return {name: x for name, x in attributes if type(x) in kinds and "np_random" not in name}


def seed_all(generators: dict[str, Generator], seed: int) -> None:
    for i, (name, generator) in enumerate(generators.items()):
        own = seed if name in (*GLOBALS, "np_random") else seed + 7_919_000 * i  # so no two agree
        if isinstance(generator, np.random.Generator):
            generator.bit_generator.state = type(generator.bit_generator)(own).state
        else:
            generator.seed(own % 2**32)


def get_states(generators: dict[str, Generator]) -> Data:
    def state(generator: Any) -> object:
        if isinstance(generator, np.random.Generator):
            return generator.bit_generator.state
        return generator.getstate() if hasattr(generator, "getstate") else generator.get_state()

    return {name: state(generator) for name, generator in generators.items()}


def set_states(generators: dict[str, Any], states: Data) -> None:
    for name in generators.keys() & states.keys():
        generator, state = generators[name], states[name]
        if isinstance(generator, np.random.Generator):
            generator.bit_generator.state = state
        elif hasattr(generator, "setstate"):
            generator.setstate(state if isinstance(state, tuple) else plain(state))
        else:
            generator.set_state(tuple(state))
