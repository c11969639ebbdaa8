"""Atari games side by side, as grey stacks, stepped while the caller does something else."""

import weakref
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
from PIL import Image

from dqnlab.errors import InputError

FRAMES, FRAME_SKIP, NO_OPS = 4, 4, 30
SCREEN = (210, 160)


def rules_of(env_id: str) -> dict[str, Any]:
    """The game, sticky actions, action set and frame skip that an id stands for."""
    try:
        import ale_py
    except ImportError:
        raise InputError(
            'Atari needs the emulator. In the checkout: pip install ".[atari]"'
        ) from None
    ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)
    advice = "Give an Atari id, such as PongNoFrameskip-v4 or ALE/Breakout-v5."
    try:
        rules = dict(gym.spec(env_id).kwargs)
    except gym.error.Error as error:
        raise InputError(f"{error} {advice}") from None
    if "game" not in rules:
        raise InputError(f"{env_id} is not an Atari game. {advice} Or use `dqnlab train {env_id}`.")
    return rules


class Games:
    """`send` starts a step on other threads and returns at once; `receive` waits for it.

    A finished game restarts by itself. With `size=None`, observations are whole colour screens
    of the very games that the same seed and actions give in grey.
    """

    def __init__(
        self,
        env_id: str,
        count: int,
        size: int | None,
        threads: int = 1,
        no_ops: int = NO_OPS,
        sticky: float | None = None,  # None keeps the id's own chance of repeating an action
    ) -> None:
        rules, self.count = rules_of(env_id), count
        self.shape = (FRAMES, size, size) if size else (1, *SCREEN, 3)  # of one game's observation
        if sticky is not None:
            rules["repeat_action_probability"] = sticky
        if isinstance(rules["frameskip"], tuple):
            self._env: Any = _RandomSkip(env_id, count, size, rules["repeat_action_probability"])
            self.action_names = self._env.call("get_action_meanings")[0]
            return
        from ale_py.vector_env import AtariVectorEnv

        height, width = (size, size) if size else SCREEN
        # The emulator prints a long complaint if it is still there when Python ends.
        weakref.finalize(self, vars(self).clear)
        self._env = AtariVectorEnv(
            rules["game"],
            count,
            num_threads=threads,
            repeat_action_probability=rules["repeat_action_probability"],
            full_action_space=rules["full_action_space"],
            max_num_frames_per_episode=rules["max_num_frames_per_episode"],
            frameskip=FRAME_SKIP if rules["frameskip"] == 1 else rules["frameskip"],
            img_height=height,
            img_width=width,
            grayscale=bool(size),
            maxpool=bool(size),
            stack_num=FRAMES if size else 1,
            noop_max=no_ops,
            reward_clipping=False,
            autoreset_mode=gym.vector.AutoresetMode.SAME_STEP,
        )
        self.action_names = [action.name for action in self._env.ale.get_action_set()]

    def reset(self, seed: int) -> np.ndarray:
        self.observation: np.ndarray = self._env.reset(seed=seed)[0]
        return self.observation

    def send(self, actions: np.ndarray) -> None:
        self._env.send(actions)

    def receive(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Each game's observation_, raw reward, terminated and truncated.

        For a game that ended, observation_ is its last stack and `self.observation` is the new
        game's first.
        """
        self.observation, reward, terminated, truncated, info = self._env.recv()
        ended = np.flatnonzero(terminated | truncated)
        observation_ = self.observation.copy() if len(ended) else self.observation
        for game in ended:
            observation_[game] = info["final_obs"][game]
        return observation_, reward, terminated, truncated

    def step(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        self.send(actions)
        return self.receive()

    def background(self, seed: int, steps: int = 1_000) -> np.ndarray:
        """Each pixel's median under random play: the part of the screen that tells nothing."""
        rng = np.random.default_rng(seed)
        self.reset(seed)
        actions = rng.integers(len(self.action_names), size=(steps // self.count + 1, self.count))
        return np.asarray(np.median([self.step(a)[0][:, -1].copy() for a in actions], axis=(0, 1)))


class FilmedGame(gym.Env[np.ndarray, int]):
    """One game for watching. It runs twice over: in grey for the agent, and in colour for us."""

    render_mode = "rgb_array"

    def __init__(self, env_id: str, size: int) -> None:
        self._grey, self._colour = Games(env_id, 1, size), Games(env_id, 1, None)
        self.n_actions = len(self._grey.action_names)

    def reset(self, *, seed: int | None = None, options: object = None) -> tuple[np.ndarray, dict]:
        seed = int(self.np_random.integers(2**30)) if seed is None else seed
        self._screen = self._colour.reset(seed)
        return self._grey.reset(seed)[0], {}

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict]:
        self._screen = self._colour.step(np.array([action]))[0]
        stack, reward, terminated, truncated = self._grey.step(np.array([action]))
        return stack[0], float(reward[0]), terminated[0], truncated[0], {}

    def render(self) -> Any:
        return self._screen[0, 0]


class _RandomSkip(gym.vector.SyncVectorEnv):
    """Ids such as Pong-v4 skip a random number of frames, which only the single emulator does."""

    def __init__(self, env_id: str, count: int, size: int | None, sticky: float) -> None:
        def make() -> gym.Env[Any, Any]:
            kind = "grayscale" if size else "rgb"
            env = gym.make(env_id, obs_type=kind, repeat_action_probability=sticky)
            if size:
                space = gym.spaces.Box(0, 255, (size, size), np.uint8)
                env = gym.wrappers.TransformObservation(env, _shrinker(size), space)
            return gym.wrappers.FrameStackObservation(
                env, FRAMES if size else 1, padding_type="zero"
            )

        super().__init__([make] * count, autoreset_mode=gym.vector.AutoresetMode.SAME_STEP)

    def send(self, actions: np.ndarray) -> None:
        self._result = self.step(actions)

    def recv(self) -> Any:
        return self._result


def _shrinker(size: int) -> Callable[[np.ndarray], np.ndarray]:
    return lambda screen: np.asarray(
        Image.fromarray(screen).resize((size, size), Image.Resampling.BOX)
    )
