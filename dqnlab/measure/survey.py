"""A first look at a problem, by playing a little at random."""

import numpy as np

from dqnlab.envs.problem import ENDLESS_LIMIT, WARM_UP, Problem
from dqnlab.envs.spaces import Reading
from dqnlab.measure.rollouts import Choice, Episode, at_random, play_on
from dqnlab.records import Survey
from dqnlab.settings.lessons import Values

MOST_STEPS, MOST_EPISODES = 2_000, 100


def survey(problem: Problem, training_steps: int) -> tuple[Survey, Values]:
    """What was found, and the keywords that fit an agent to the problem's sizes and units."""
    most = min(MOST_STEPS, max(training_steps // 12, 20))
    choose = at_random(problem.actions.n, problem.training_seed)
    seen: list[np.ndarray] = []
    episodes: list[Episode] = []
    spent = 0

    def policy(features: np.ndarray, mask: np.ndarray | None) -> Choice:
        if len(seen) < (MOST_STEPS if features.ndim == 1 else 100):  # a few images tell enough
            seen.append(features)
        return choose(features, mask)

    def go_on(episode: Episode) -> bool:  # the first episode may take longer, to show its length
        return spent + len(episode.rewards) < (most if episodes else max(most, training_steps // 3))

    problem.reset(seed=problem.training_seed)
    while spent < most and len(episodes) < MOST_EPISODES:
        if episodes:
            problem.reset()
        episodes.append(play_on(problem, policy, go_on))
        spent += len(episodes[-1].rewards)
    problem.repeats = problem.probe()[0] == problem.first_play

    rewards = np.concatenate([episode.rewards for episode in episodes])
    lengths = [len(episode.rewards) for episode in episodes if episode.finished and not episode.cut]
    length = round(np.mean(lengths)) if lengths else min(problem.limit, max(spent, ENDLESS_LIMIT))
    found = Survey(
        steps=spent + 2 * WARM_UP, length=length, lines=_describe(problem, lengths, spent)
    )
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
    if problem.program.stands_in_for_gym:
        lines.append("Note:        gym is not installed, so Gymnasium stands in for it.")
    if not problem.repeats:
        lines.append(
            "Note:        one seed gave different episodes, so the problem keeps state between "
            "them, or has chance of its own. Each score is played on a new instance of it."
        )
    return lines


def _scaling(seen: np.ndarray, rewards: np.ndarray) -> Values:
    if seen.ndim == 4:
        (mean, std), markers = _of_images(seen), []
    else:
        usual = [_without_markers(values) for values in seen.T]
        mean, std = np.transpose([_of_feature(values) for values in usual])
        markers = [i for i, values in enumerate(usual) if len(values) < len(seen)]
    scale = _of_rewards(rewards)
    return {"input_mean": mean, "input_std": std, "input_markers": markers, "q_scale": scale}


def _of_images(seen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One scale for all planes, unless their units differ."""
    axes = (0, 2, 3)
    # A few bright pixels must not be huge.
    spreads = np.maximum(
        seen.std(axes), np.abs(seen - seen.mean(axes, keepdims=True)).max(axes) / 16
    )
    if spreads.any() and spreads.max() > 30 * spreads[spreads > 0].min():
        spreads = np.where(spreads > 0, spreads, np.maximum(np.abs(seen).max(axes), 1))
        return seen.mean(axes)[:, None, None], spreads[:, None, None]
    return seen.mean(), np.asarray(max(seen.std(), np.abs(seen).max() / 16) or 1.0)


def _of_feature(values: np.ndarray) -> tuple[float, float]:
    if np.isin(values, (0, 1)).all():  # one-hot features need no scaling
        return 0, 1
    # Random play covers less ground than good play will, so allow twice the spread it shows.
    spread, size = 2 * values.std(), np.abs(values).max()
    return values.mean(), spread if spread > 1e-9 * size else size  # it has not moved yet


def _without_markers(values: np.ndarray) -> np.ndarray:
    """Such as -9999 for a missing reading, or 1e6 for nothing in sight. They lie far from the
    rest, and are of few kinds, or else rare. Each kind counts once, since it may be most of all."""
    kinds = np.unique(values)
    if len(kinds) < 3:
        return values
    middle = kinds[(len(kinds) - 1) // 2]
    near = np.quantile(np.abs(kinds[kinds != middle] - middle), 0.25, method="lower")
    is_far = np.abs(values - middle) > max(100 * near, 1e-9)
    are_markers = len(np.unique(values[is_far])) <= 3 or is_far.mean() <= 0.1
    return values[~is_far] if are_markers and near > 1e-12 else values


def _of_rewards(rewards: np.ndarray) -> float:
    """The median size, so that a rare large reward does not drown the small ones that guide play.

    It is at least a hundredth of the largest, which the net must be able to reach as well.
    """
    sizes = np.abs(rewards[rewards != 0])
    return (
        float(np.clip(max(np.median(sizes), sizes.max() / 100), 1e-15, 1e15)) if sizes.size else 1.0
    )
