"""Why a run did not learn: each finding with its evidence and a setting to try."""

import re
from typing import NamedTuple

import numpy as np

from dqnlab.intervals import errors_to_reach, is_clearly_above, mean_and_error
from dqnlab.measure.curves import Curves
from dqnlab.measure.judge import Test
from dqnlab.records import Summary
from dqnlab.settings.lessons import RunSettings

MOSTLY_RANDOM = 0.5  # exploration above this has not fallen


class Evidence(NamedTuple):
    settings: RunSettings
    curves: Curves
    exploration: float  # at the end; NaN if it is not by epsilon
    summary: Summary
    score: Test

    @property
    def steps(self) -> int:
        return self.summary.steps

    @property
    def keeps_state(self) -> bool:
        return bool(self.summary.problem and not self.summary.problem.repeats)


def diagnose(run: Evidence) -> list[str]:
    unlearned = _goal_not_reached(run) or _no_reward(run)
    like_random = None if unlearned or run.summary.solved else _like_random(run)
    # If a problem keeps state, or was edited, its rewards may move whatever the agent does.
    was_edited = any(re.search(": (env|time_limit|the problem)", x) for x in run.summary.changes)
    may_drift = was_edited or (like_random and run.keeps_state)
    findings = [_impossible_q(run), unlearned, None if may_drift else _forgotten(run)]
    if not run.summary.solved:
        findings += [
            _stuck(run) or _short_sighted(run) or like_random,
            _drowned(run),
            _still_exploring(run),
            None if may_drift else _improving(run),
        ]
    return [f"Finding: {finding}" for finding in findings if finding]


def _impossible_q(run: Evidence) -> str | None:
    q = run.curves["learning"]["q"]
    q = q[np.isfinite(q)]
    noise = 4 * run.settings.reward_noise
    low, high = min(run.curves.value_range[0], 0), max(run.curves.value_range[1], 0)
    if len(q) == 0 or low == high or run.summary.stored_rewards:
        return None
    late = float(np.mean(q[-max(len(q) // 10, 1) :]))
    margin = 0.1 * (high - low) + noise
    if low - margin <= late <= high + margin:
        return None
    return (
        f"Q is beyond what the rewards allow. It ended at {late:.4g}, but rewards from "
        f"{run.curves.reward_range[0]:.3g} to {run.curves.reward_range[1]:.3g} at discount "
        f"{run.settings.reward_decay} give values from {low:.3g} to {high:.3g}. "
    ) + _advice(
        run,
        double_q="--double-q",
        replace_target_iter="a larger --replace-target-iter",
        learning_rate="a lower --learning-rate",
    )


def _no_reward(run: Evidence) -> str | None:
    low, high = run.curves.reward_range
    lengths = run.curves["episodes"]["length"]
    # A constant reward, as in CartPole, still teaches if episodes differ in length.
    if low != high or (low != 0 and len(np.unique(lengths)) > 1):
        return None
    more = {}
    if run.exploration <= MOSTLY_RANDOM:  # or it is too much already
        more["e_greedy"] = run.settings.exploration_advice(more=True)
    seen = "No reward was ever seen" if low == 0 else "No reward ever differed from the rest"
    return (
        f"{seen}: all {run.steps:,} steps gave {low:g}, so no action looks better than another. "
        "If the problem has a goal, the goal was never reached. "
    ) + _advice(run, steps="more --steps", hold="a larger --hold", **more)


def _goal_not_reached(run: Evidence) -> str | None:
    """Only a grid is known to have a goal."""
    start = run.summary.grid
    if not start or start.earned_start > 0 or start.best_start <= 0:
        return None
    found = (
        "The goal was never reached by the greedy agent: from the start it earns "
        f"{start.earned_start:z.3g}, and could earn {start.best_start:.3g}. "
    )
    if not run.settings.reward_noise:
        rewards = run.curves["episodes"]["reward"]
        found += f"In training, {np.sum(rewards > 0):,} of {len(rewards):,} episodes ended there. "
    if start.q_start > 1 and not run.summary.stored_rewards:
        found += "Q is above the 1 that the goal pays, so wandering looks better than arriving. "
        return found + _advice(run, double_q="--double-q", learning_rate="a lower --learning-rate")
    return found + _advice(
        run,
        steps="more --steps",
        random_starts="--random-starts",
        one_hot="--one-hot",
        hidden="a larger --hidden",
    )


def _like_random(run: Evidence) -> str | None:
    """The score is not clearly above random play's, and training shows no clear gain either."""
    score, random = run.summary.score, run.summary.random_score
    if run.score.at_random:  # the same episodes, so their luck cancels out
        _, error = mean_and_error(run.score.totals - Test.of(run.score.at_random).totals)
    else:
        own_error = 0 if run.summary.all_alike else run.summary.score_error
        error = np.hypot(own_error, run.summary.random_error)
    count = len(run.score.totals)
    reach = error * (errors_to_reach(count) if run.score.at_random else 2)
    chance = f"chance alone can move the gap by {reach:.2g}"
    if not reach > 0:
        unknown = "one episode cannot show how far chance moves the gap"
        reach, chance = 0, "the gap is the same in every episode" if reach == 0 else unknown
    first, last = _rewards_between(run, 0, 0.1), _rewards_between(run, 0.7, 1)
    gained = is_clearly_above(last, first) and last.mean() > random + run.summary.random_error
    training_may_tell = count < 30 and score > random - reach and not run.keeps_state
    if score > random + reach or (training_may_tell and gained):
        return None
    return (
        f"It is no better than random, as far as these episodes show: it scores {score:.4g}, "
        f"random play scores {random:.4g}, and {chance}. "
        "Check that the observation shows what a good choice depends on, and that actions change "
        "the reward. Then try more --steps."
    )


def _stuck(run: Evidence) -> str | None:
    """To stay put may be right, but not if it never ends and pays nothing, or random play wins."""
    is_poor = run.summary.score < run.summary.random_score
    ended_so = [x for x in run.score.episodes if x.stuck_for >= 10 and x.rewards[-1] <= 0]
    could_move = any(x.stuck_for < len(x.rewards) for x in run.score.at_random)
    stuck = [x for x in ended_so if could_move and (x.cut or is_poor)]
    if not stuck:
        return None
    return (
        f"It repeats one action that changes nothing. In {len(stuck)} of {len(run.score.episodes)} "
        f"episodes it did so until the end, for up to {max(x.stuck_for for x in stuck):,} steps. A "
        "greedy agent that sees the same thing does the same thing. If that action is blocked, add "
        "a mask: a method action_masks() that returns True for each action that is allowed now. "
        "If not, it has not learned yet: try more --steps, or --hold 1."
    )


def _short_sighted(run: Evidence) -> str | None:
    """Whenever random play earned more in all, the discount made that worth less."""
    gamma, pairs = (
        run.settings.reward_decay,
        zip(run.score.episodes, run.score.at_random, strict=False),
    )
    lost = [(own, other) for own, other in pairs if other.total > own.total and own.q_after is None]
    if len(lost) < max(2, len(run.score.episodes) / 5) or any(
        b.discounted(gamma) >= a.discounted(gamma) for a, b in lost
    ):
        return None
    length = max(len(other.rewards) for _, other in lost)
    return (
        f"The discount makes it prefer early rewards. Random play earned more in {len(lost)} of "
        f"{len(run.score.episodes)} episodes, but at a discount of {gamma:g} each of those is "
        f"worth less: a reward after {length:,} steps counts {gamma**length:.2g} times. "
        f"Try --reward-decay 1 --n-step {length} --no-cut-returns."
    )


def _drowned(run: Evidence) -> str | None:
    sizes = np.abs([r for x in (*run.score.episodes, *run.score.at_random) for r in x.rewards if r])
    largest, kinds = -run.curves.reward_range[0], np.unique(sizes)
    others = kinds[kinds < largest / 100]
    if not len(others) or largest < 1e4 * others.max():
        return None
    return (
        f"A penalty of {-largest:.3g} drowns the other rewards, which go up to {others.max():.3g}. "
        "To forbid an action, give a mask, or a penalty of a few usual rewards."
    )


def _improving(run: Evidence) -> str | None:
    """The last fifth of the run added over a quarter of all that was gained."""
    first, before, last = (
        _rewards_between(run, *span) for span in ((0, 0.1), (0.6, 0.8), (0.8, 1))
    )
    episodes = run.curves["episodes"]
    exploration = episodes["exploration"][episodes["step"] > 0.6 * run.steps]
    if not (len(first) and is_clearly_above(last, before) and is_clearly_above(last, first)):
        return None
    # Fewer random actions raise the reward too, so that much of the gain says nothing.
    from_exploring = np.ptp(exploration) / max(episodes["exploration"][0] - exploration[-1], 1e-9)
    if last.mean() - before.mean() <= (0.25 + np.nan_to_num(from_exploring)) * (
        last.mean() - first.mean()
    ):
        return None
    return (
        f"It was still improving when it stopped. Episodes averaged {before.mean():.4g} up to step "
        f"{run.steps * 4 // 5:,}, and {last.mean():.4g} after. Try --steps {2 * run.steps}."
    )


def _rewards_between(run: Evidence, start: float, end: float) -> np.ndarray:
    """Of the training episodes that ended between these shares of the run."""
    episodes = run.curves["episodes"]
    first, last = np.searchsorted(episodes["step"] / max(run.steps, 1), (start, end), "right")
    return episodes["reward"][first:last].copy()  # which lets the other rewards go


def _still_exploring(run: Evidence) -> str | None:
    advice = run.settings.exploration_advice(more=False)
    if not (run.exploration > MOSTLY_RANDOM and advice):
        return None
    return (
        f"Exploration never fell: {run.exploration:.0%} of the actions were still random at step "
        f"{run.steps:,}. Try {advice}, or more --steps."
    )


def _forgotten(run: Evidence) -> str | None:
    """The last tenth of the run lost over half of what the best tenth had gained on the first."""
    parts = [_rewards_between(run, i / 10, (i + 1) / 10) for i in range(10)]
    known = [(i, part) for i, part in enumerate(parts, 1) if len(part) >= 2]
    if len(known) < 3 or known[-1][0] < 10:
        return None
    first, last = known[0][1], known[-1][1]
    when, best = max(known, key=lambda item: item[1].mean())
    loss, gain = best.mean() - last.mean(), best.mean() - first.mean()
    if not (loss > gain / 2 and is_clearly_above(best, first) and is_clearly_above(best, last)):
        return None
    return (
        f"Its best play has been forgotten. Episodes averaged {best.mean():.4g} by step "
        f"{when * run.steps // 10:,}, and {last.mean():.4g} at the end. "
    ) + _advice(run, learning_rate="a lower --learning-rate", memory_size="a larger --memory-size")


def _advice(run: Evidence, **tips: str) -> str:
    """The tips, by setting, that this lesson has a flag for and does not follow already."""
    if vars(run.settings).get("replace_target_iter") == 1:  # then the two rules are one
        tips.pop("double_q", None)
    usable = [tip for name, tip in tips.items() if vars(run.settings).get(name, True) is not True]
    return f"Try {', or '.join(usable)}."
