"""A user's problem: one instance, which serves for training and for measuring in turn."""

import math
import random
import zlib
from array import array
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from unittest import mock

import numpy as np

from dqnlab.envs import loading
from dqnlab.envs.adapter import Adapter, Info, Step
from dqnlab.envs.spaces import MASK_KEY
from dqnlab.records import RandomState
from dqnlab.settings.lessons import ProblemSettings
from dqnlab.settings.valid import as_number, plain

Generator = random.Random | np.random.Generator | np.random.RandomState
GLOBALS: dict[str, Any] = {"random": random, "numpy.random": np.random}  # each acts as a generator
ENDLESS_LIMIT = 1_000  # steps to an episode of a problem that turns out to have no end
MOST_MEASURES = 50
MEASURES = "episode_measures"  # the key of an episode's totals, in its last `info`
NOT_MEASURES = (MASK_KEY, "action_masks", "TimeLimit.truncated")
# The history lists each action taken, and these events. A seed is written as RESEED minus it.
RESET, FIRST_RESET, SET_ASIDE, GO_BACK, RESEED = -1, -2, -3, -4, -5


class Problem(Adapter):
    """It is seeded, limits an episode only if it must, adds up the user's measures, and keeps the
    history from which a resumed run can put a new instance in the same place."""

    def __init__(
        self,
        settings: ProblemSettings,
        render_mode: str | None = None,
        make: Callable[[], object] | None = None,  # in place of what `settings.env` names
    ) -> None:
        self.training_seed = settings.seeds.training
        arguments = loading.read_arguments(settings.env_args)
        with seeded_construction(settings.seed):  # the file may draw a layout
            env = make() if make else loading.construct(settings.env, arguments, render_mode)
        try:
            super().__init__(env, settings.n_actions, settings.n_features)
            self.own_limit = _own_limit(env, "" if make else settings.env)
            self.known_limit = settings.time_limit or self.own_limit
            # With no known limit, we wait this long before we call an episode endless.
            self.limit = self.known_limit or max(15_000, settings.steps // 6)
            self.longest = 0  # of the episodes that ended by themselves
            self.was_cut = False  # whether we cut the latest episode off
            self.history, self.checksum = array("i"), 0
            self.repeats = False  # whether one seed was seen to give the same episode twice
            self._set_aside: list[RandomState] = []
            self.reset(seed=self.training_seed)  # it shows what an observation is like
        except BaseException:
            getattr(env, "close", lambda: None)()
            raise

    @property
    def np_random(self) -> np.random.Generator:
        own = getattr(getattr(self.env, "unwrapped", self.env), "np_random", None)
        return own if isinstance(own, np.random.Generator) else super().np_random

    @np_random.setter
    def np_random(self, value: np.random.Generator) -> None:
        self._np_random = value

    def reset(
        self, *, seed: int | None = None, options: Info | None = None
    ) -> tuple[np.ndarray, Info]:
        """Only the training seed is passed on. A problem may take a seed as a sign to rewind its
        data or to draw a new layout, so any other seed just sets the generators."""
        first = seed == self.training_seed
        if first:  # the problem's own generators are its own to seed here
            seed_all({**GLOBALS, "np_random": self.np_random}, self.training_seed)
        elif seed is not None:
            self.reseed(seed)
        self.history.append(FIRST_RESET if first else RESET)
        self.age, self.over, self.measures = 0, False, dict[str, float]()
        self.latest = super().reset(seed=seed if first else None)
        self.checksum = zlib.crc32(self._features.data, self.checksum)
        return self.latest

    def step(self, action: int) -> Step:
        self.history.append(action)
        features, reward, terminated, truncated, info = super().step(action)
        self.checksum = zlib.crc32(features.data, self.checksum ^ hash(reward) & 0xFFFFFFFF)
        self.age += 1
        self.step_measures: dict[str, float] = {}
        for key, value in info.items():
            name = str(key)
            has_room = name in self.measures or len(self.measures) < MOST_MEASURES
            if has_room and name not in NOT_MEASURES and math.isfinite(number := as_number(value)):
                self.step_measures[name] = number
                self.measures[name] = self.measures.get(name, 0.0) + number
        self.was_cut = False
        if terminated or truncated:
            self.longest = max(self.longest, self.age)
        elif self.age >= self.limit:
            truncated, self.was_cut = True, self.limit != self.own_limit
            self.limit = self.known_limit or max(ENDLESS_LIMIT, 2 * self.longest)
        self.over = terminated or truncated
        if self.over and self.measures:
            info = {**info, MEASURES: self.measures}
        self.latest = features, info
        return features, reward, terminated, truncated, info

    @property
    def length_is_known(self) -> bool:
        return bool(self.known_limit or self.longest or self.limit == ENDLESS_LIMIT)

    # ------------------------------------------------------------------ random numbers

    def reseed(self, seed: int) -> None:
        """Set every generator that we can reach, and leave the problem's other state alone."""
        self.history.append(RESEED - seed)
        seed_all({**self._other_generators(), "np_random": self.np_random}, seed)

    @contextmanager
    def measuring(self) -> Iterator[None]:
        """Episodes played in here use up none of training's random numbers."""
        self.replay_event(SET_ASIDE)
        try:
            yield
        finally:
            self.replay_event(GO_BACK)

    def generators(self) -> RandomState:
        others = get_states(self._other_generators())
        return {**self.np_random.bit_generator.state, "others": others}

    def set_generators(self, state: RandomState) -> None:
        self.np_random.bit_generator.state = state
        set_states(self._other_generators(), state["others"])

    def _other_generators(self) -> dict[str, Generator]:
        return {**GLOBALS, **held_by(self.env)}

    def replay_event(self, event: int) -> None:
        """Do one thing that a history lists."""
        if event >= 0:
            self.step(event)
        elif event in (RESET, FIRST_RESET):
            self.reset(seed=None if event == RESET else self.training_seed)
        elif event == SET_ASIDE:
            self.history.append(event)
            self._set_aside.append(self.generators())
        elif event == GO_BACK:
            self.history.append(event)
            self.set_generators(self._set_aside.pop())
        else:
            self.reseed(RESEED - event)


def _own_limit(env: Any, name: str) -> int | None:
    """The limit that goes with a registered id, or that a wrapper applies."""
    if spec := loading.registered(name):
        return spec.max_episode_steps
    while hasattr(env, "unwrapped") and hasattr(env, "env"):
        if type(env).__name__ == "TimeLimit":
            return int(env._max_episode_steps)
        env = env.env
    return None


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
