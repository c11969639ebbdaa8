"""The usual size of an environment's observations and rewards, from some random play."""

from typing import Any

import gymnasium as gym
import numpy as np

from dqnlab.agent.checks import Checks
from dqnlab.envs import loading

MOST_STEPS, MOST_EPISODES = 2_000, 100


def usual_sizes(env: gym.Env[Any, Any], seed: int) -> dict[str, Any]:
    """The agent's keywords `input_mean`, `input_std` and `q_scale`."""
    seen, rewards = _random_play(env, seed)
    mean, std = _of_images(seen) if seen.ndim == 4 else _of_vectors(seen, env.observation_space)
    return {"input_mean": mean, "input_std": std, "q_scale": _of_rewards(rewards)}


def _random_play(env: gym.Env[Any, Any], seed: int) -> tuple[np.ndarray, np.ndarray]:
    n_actions, shape = loading.sizes(env)
    check, rng = Checks(shape, n_actions), np.random.default_rng([seed, 1])
    observation, info = env.reset(seed=seed)
    seen: list[np.ndarray] = []
    rewards: list[float] = []
    episodes = 0
    while len(rewards) < MOST_STEPS and episodes < MOST_EPISODES:
        if len(shape) == 1 or len(seen) < 100:  # images are large, and a few tell enough
            seen.append(check.observation(observation))
        action = int(rng.choice(check.legal_actions(info.get("action_mask"))))
        observation, reward, terminated, truncated, info = env.step(action)
        rewards.append(check.reward(reward))
        if terminated or truncated:
            seen.append(check.observation(observation))
            (observation, info), episodes = env.reset(), episodes + 1
    return np.array(seen, float), np.array(rewards)


def _of_images(seen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return seen.mean(), np.maximum(seen.std(), 16)


def _of_vectors(seen: np.ndarray, space: Any) -> tuple[np.ndarray, np.ndarray]:
    flags = np.isin(seen, (0, 1)).all(axis=0)  # one-hot features need no scaling
    width = space.high.astype(float) - space.low
    flags &= (width == 1) | (np.ptp(seen, axis=0) > 0)
    # Random play covers less ground than good play will, so allow twice the spread it shows.
    spread = 2 * seen.std(axis=0)
    unmoved = np.where((width > 0) & (width < 1e9), width / 2, np.maximum(np.abs(seen[0]), 1))
    spread = np.where(spread > 1e-6 * np.abs(seen).max(axis=0), spread, unmoved)
    return np.where(flags, 0, seen.mean(axis=0)), np.where(flags, 1, spread)


def _of_rewards(rewards: np.ndarray) -> float:
    """The median size, so that a rare large reward does not drown the small ones that guide play.

    It is at least a hundredth of the largest, which the net must be able to reach as well.
    """
    sizes = np.abs(rewards[rewards != 0])
    return float(max(np.median(sizes), sizes.max() / 100).clip(1e-15, 1e15)) if sizes.size else 1.0
