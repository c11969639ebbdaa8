"""A first look at a problem, by playing a little at random."""

import zlib

import numpy as np

from dqnlab.envs.problem import Problem
from dqnlab.envs.spaces import MASK_KEY, Reading
from dqnlab.measure.rollouts import Choice, Episode, at_random, play_on
from dqnlab.records import Survey
from dqnlab.settings.lessons import Values

MOST_STEPS, MOST_EPISODES, MOST_REPEATED = 2_000, 100, 200


def survey(problem: Problem, training_steps: int) -> tuple[Survey, Values]:
    """What was found, and the keywords that fit an agent to the problem's sizes and units."""
    most = min(MOST_STEPS, max(training_steps // 12, 20))
    choose = at_random(problem.actions.n, problem.training_seed)
    seen: list[np.ndarray] = []
    first_steps: list[tuple[int, int]] = []  # each action, and the checksum of what it was shown
    episodes: list[Episode] = []
    spent = 0

    def policy(features: np.ndarray, mask: np.ndarray | None) -> Choice:
        action, q = choose(features, mask)
        if len(seen) < (MOST_STEPS if features.ndim == 1 else 100):  # a few images tell enough
            seen.append(features)
        if not episodes and len(first_steps) < min(MOST_REPEATED, most):
            first_steps.append((action, zlib.crc32(features.data)))
        return action, q

    def go_on(episode: Episode) -> bool:  # the first episode may take longer, to show its length
        return spent + len(episode.rewards) < (most if episodes else max(most, training_steps // 3))

    while spent < most and len(episodes) < MOST_EPISODES:
        if episodes:
            problem.reset()
        episodes.append(play_on(problem, policy, go_on))
        spent += len(episodes[-1].rewards)
    problem.repeats = _repeats(problem, first_steps, episodes[0].rewards)

    rewards = np.concatenate([episode.rewards for episode in episodes])
    whole = [x for x in episodes if x.finished and len(x.rewards) <= problem.limit]
    lines = _describe(
        problem, [len(episode.rewards) for episode in whole if not episode.cut], spent
    )
    scores, steps = [episode.total for episode in whole], spent + len(first_steps)
    found = Survey(steps=steps, scores=scores, reward_a_step=rewards.mean(), lines=lines)
    return found, {**sizes(problem), **_scaling(np.array(seen, float), rewards)}


def sizes(problem: Problem) -> Values:
    shape, dtype = problem.observations.shape, problem.observations.dtype
    image_dtype = dtype if len(shape) == 3 else "uint8"
    reading = Reading(problem.observations, problem.actions, problem.mask_source).as_text()
    return {
        "n_actions": problem.actions.n,
        "n_features": shape,
        "image_dtype": image_dtype,
        "reading": reading,
    }


def _repeats(problem: Problem, steps: list[tuple[int, int]], rewards: list[float]) -> bool:
    """Whether the first episode begins the same again, from the same seed and actions."""
    features, info = problem.reset(seed=problem.training_seed)
    for (action, shown), reward in zip(steps, rewards, strict=False):
        legal = info.get(MASK_KEY)
        if (
            problem.over
            or zlib.crc32(features.data) != shown
            or not (legal is None or legal[action])
        ):
            return False
        features, again, _, _, info = problem.step(action)
        if again != reward:
            return False
    return True


def _describe(problem: Problem, lengths: list[int], steps: int) -> list[str]:
    if lengths:
        low, high = min(lengths), max(lengths)
        span = f"{low:,} to {high:,}" if high > low else f"{low:,}"
        length = f"{span} steps under random play"
    else:
        length = f"none ended by itself in {steps:,} random steps"
    if problem.known_limit:
        length += f"; the time limit is {problem.known_limit:,}"
    elif not lengths:
        length += f"; one that reaches {problem.limit:,} steps is cut off"
    lines = [
        f"Actions:     {problem.actions}",
        f"Observation: {problem.observations}",
        f"Episodes:    {length}",
        f"Masks:       {f'from {problem.mask_source}' if problem.mask_source else 'none'}",
    ]
    if not problem.repeats:
        lines.append(
            "Note:        one seed gave two different episodes. That is fine if the problem keeps "
            "state between episodes. But if it has random numbers that --seed cannot reach, it "
            "does not repeat, and neither resuming nor pairing is exact."
        )
    return lines


def _scaling(seen: np.ndarray, rewards: np.ndarray) -> Values:
    mean, std = _of_images(seen) if seen.ndim == 4 else _of_vectors(seen)
    return {"input_mean": mean, "input_std": std, "q_scale": _of_rewards(rewards)}


def _of_images(seen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    spread = max(seen.std(), np.abs(seen).max() / 16)  # a few bright pixels must not be huge
    return seen.mean(), np.asarray(spread or 1.0)


def _of_vectors(seen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    flags = np.isin(seen, (0, 1)).all(axis=0)  # one-hot features need no scaling
    # Random play covers less ground than good play will, so allow twice the spread it shows.
    spread, size = 2 * seen.std(axis=0), np.abs(seen).max(axis=0)
    spread = np.where(spread > 1e-6 * size, spread, size)  # of a feature that has not moved yet
    return np.where(flags, 0, seen.mean(axis=0)), np.where(flags, 1, spread)


def _of_rewards(rewards: np.ndarray) -> float:
    """The median size, so that a rare large reward does not drown the small ones that guide play.

    It is at least a hundredth of the largest, which the net must be able to reach as well.
    """
    sizes = np.abs(rewards[rewards != 0])
    return (
        float(np.clip(max(np.median(sizes), sizes.max() / 100), 1e-15, 1e15)) if sizes.size else 1.0
    )
