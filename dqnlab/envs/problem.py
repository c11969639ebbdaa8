"""An instance of a user's problem, for training or for measuring."""

import random
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from dqnlab.envs import loading
from dqnlab.envs.actions import MASK_KEY
from dqnlab.envs.adapter import Adapter, Info, Step
from dqnlab.envs.fingerprint import of_code, of_data, written_by
from dqnlab.envs.generators import GLOBALS, Generator, get_states, held_by, seed_all, set_states
from dqnlab.envs.measures import Tally, read_ways
from dqnlab.envs.program import Program
from dqnlab.records import Event, Fingerprint, RandomState
from dqnlab.settings.lessons import ProblemSettings
from dqnlab.spool import Spool

ENDLESS_LIMIT = 1_000  # steps to an episode of a problem that turns out to have no end
MEASURES = "episode_measures"  # the key of an episode's measures, in its last `info`
WARM_UP = 100  # steps


class Problem(Adapter):
    """It is seeded, limits an episode only if it must, gathers the user's measures, and keeps the
    history from which a resumed run can put a new instance in the same place."""

    def __init__(
        self,
        settings: ProblemSettings,
        render_mode: str | None = None,
        make: Callable[[], object] | None = None,  # in place of what `settings.env` names
    ) -> None:
        self.training_seed = settings.seeds.training
        self.name, self._ways = settings.env, read_ways(settings.measure)
        self._entropy = random.Random(f"entropy {settings.seed}")
        self.program = Program(settings.home, self._entropy.getrandbits)
        self._is_open = True
        seed_all(GLOBALS, settings.seed)  # the file may draw a layout
        env, limit = (
            (make(), None)
            if make
            else loading.construct(self.program, self.name, settings.env_args, render_mode)
        )
        try:
            super().__init__(env, settings.n_actions, settings.n_features, self.program.call)
            self.own_limit = limit or _limit_of_a_wrapper(env)
            self.known_limit = settings.time_limit or self.own_limit
            # With no known limit, we wait this long before we call an episode endless.
            self.limit = self.known_limit or max(15_000, settings.steps // 6)
            self.longest = 0  # of the episodes that ended by themselves
            self.was_cut = False  # whether we cut the latest episode off
            self.history = Spool(kind="i")  # each `Event`, and then its number
            self.checksum = 0  # of all that it has shown since the warm-up
            self.repeats = False  # whether one seed was seen to give the same episode twice
            self._set_aside: list[RandomState] = []
            self.reset(seed=self.training_seed)  # it shows what an observation is like
        except BaseException:
            self.program.call(getattr(env, "close", lambda: None))
            raise

    def close(self) -> None:
        if self._is_open:
            self._is_open = False
            super().close()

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
        self.history.add(Event.FIRST_RESET if first else Event.RESET, 0)
        self.age, self.over, self.tally = 0, False, Tally()
        self.latest = super().reset(seed=seed if first else None)
        self.checksum = zlib.crc32(self._features.data, self.checksum)
        return self.latest

    def step(self, action: int) -> Step:
        self.history.add(Event.STEP, action)
        features, reward, terminated, truncated, info = super().step(action)
        self.checksum = zlib.crc32(features.data, self.checksum ^ hash(reward) & 0xFFFFFFFF)
        self.age += 1
        self.step_measures = self.tally.add(info) if info else {}
        self.was_cut = False
        if terminated or truncated:
            self.longest = max(self.longest, self.age)
        elif self.age >= self.limit:
            truncated, self.was_cut = True, self.limit != self.own_limit
            self.limit = self.known_limit or max(ENDLESS_LIMIT, 2 * self.longest)
        self.over = terminated or truncated
        if self.over and self.tally.sums:
            info = {**info, MEASURES: self.tally.values(self._ways)}
        self.latest = features, info
        return features, reward, terminated, truncated, info

    # ------------------------------------------------------------------ knowing it again

    def warm_up(self) -> None:
        """Every instance begins with the same short play. That shows whether the problem is as it
        was, and gives any running statistics in it something to go by."""
        self.first_play, seen = self.probe()
        if not self.observations.axes:
            self.observations = self.observations.centred(seen)
        self.do(Event.SETTLE)

    def probe(self) -> tuple[int, list[np.ndarray]]:
        """Play a little at random, from fixed seeds. Returns a checksum, and the exact vectors."""
        rng, seen = np.random.default_rng([self.training_seed, 3]), []
        checksum = 0
        for step in range(WARM_UP):
            if self.over or step == 0:
                self.reset(seed=self.training_seed + 1 + step)
            if not self.observations.axes:
                seen.append(self.observations.vector(self.seen, np.float64))
            shown = seen[-1] if seen else self._features
            legal = np.flatnonzero(self.latest[1].get(MASK_KEY, np.ones(self.actions.n)))
            reward = self.step(int(legal[int(rng.random() * len(legal))]))[1]
            checksum = zlib.crc32(shown.tobytes() + repr((reward, self.age)).encode(), checksum)
        return checksum, seen

    def fingerprint(self) -> Fingerprint:
        """After the warm-up."""
        file, label = loading.split(self.name)
        code = of_code(self.program.code, label if file else None)
        data, written = of_data(self.program), written_by(self.program)
        return {"code": code, "data": data, "written": written, "play": self.first_play}

    # ------------------------------------------------------------------ random numbers

    def reseed(self, seed: int) -> None:
        """Set every generator that we can reach, and leave the problem's other state alone."""
        self.history.add(Event.RESEED, seed)
        seed_all({**self._other_generators(), "np_random": self.np_random}, seed)

    @contextmanager
    def measuring(self) -> Iterator[None]:
        """Episodes played in here use up none of training's random numbers."""
        self.do(Event.SET_ASIDE)
        try:
            yield
        finally:
            self.do(Event.GO_BACK)

    def generators(self) -> RandomState:
        others = get_states(self._other_generators())
        return {**self.np_random.bit_generator.state, "others": others}

    def set_generators(self, state: RandomState) -> None:
        self.np_random.bit_generator.state = state
        set_states(self._other_generators(), state["others"])

    def shared_generators(self) -> dict[str, Generator]:
        """Those that a rule may draw from as well: the global ones, and the spaces'."""
        own = held_by(self.env)
        return {
            name: x
            for name, x in self._other_generators().items()
            if name not in own or "_space" in name
        }

    def _other_generators(self) -> dict[str, Generator]:
        return {**GLOBALS, **held_by(self.env), "new generators": self._entropy}

    def do(self, event: int, number: int = 0) -> None:
        """One thing that a history lists."""
        if event == Event.STEP:
            self.step(number)
        elif event == Event.RESEED:
            self.reseed(number)
        elif event in (Event.RESET, Event.FIRST_RESET):
            self.reset(seed=None if event == Event.RESET else self.training_seed)
        else:
            self.history.add(event, number)
        if event == Event.SET_ASIDE:
            self._set_aside.append(self.generators())
        elif event == Event.GO_BACK:
            self.set_generators(self._set_aside.pop())
        elif event == Event.SETTLE:
            self.checksum = 0
            for wrapper in _wrappers(self.env):
                if hasattr(type(wrapper), "update_running_mean"):  # Gymnasium's normalising ones
                    wrapper.update_running_mean = False


def _wrappers(env: Any) -> Iterator[Any]:
    while hasattr(env, "unwrapped") and hasattr(env, "env"):
        yield env
        env = env.env


def _limit_of_a_wrapper(env: object) -> int | None:
    limits = (x._max_episode_steps for x in _wrappers(env) if type(x).__name__ == "TimeLimit")
    return next(map(int, limits), None)
