"""A finished run in numbers, words and pictures."""

import math
from collections.abc import Collection, Iterator

from dqnlab.agent.interface import Agent
from dqnlab.envs.measures import in_use
from dqnlab.intervals import mean_and_error
from dqnlab.log import Log
from dqnlab.measure.findings import Evidence, diagnose
from dqnlab.measure.judge import Test
from dqnlab.palette import amount
from dqnlab.plots.curves import Bias, draw_curves
from dqnlab.plots.figures import Drawing
from dqnlab.plots.grids import draw_values
from dqnlab.records import OwnEpisodes, Summary

ONE_PAIR = "One pair of runs may differ by luck. To compare double_q off and on over 10 seeds:"
NOT_REPRODUCIBLE = (
    "The problem does not repeat: two new instances, with one seed, played differently. It has "
    "chance or state that --seed cannot reach, so neither resuming nor pairing is exact."
)
OTHER_REWARDS = "The agent was given other rewards than the task's, so Q estimates those."


def summarize(log: Log, agent: Agent, agent_step: int, score: Test, seconds: float) -> Summary:
    """`agent` is the saved one, and `score` has its episodes."""
    totals = score.totals[:1] if score.all_alike else score.totals
    mean, error = mean_and_error(totals)  # Ctrl-C can come before any episode has ended
    random, random_error = mean_and_error([] if log.stopped else log.judge.random_scores(score))
    assessment = log.judge.assess(agent, score, log.best.score)
    summary = Summary(
        **vars(assessment),
        steps=log.steps_done,
        steps_allowed=log.settings.steps,
        episodes=log.curves.episodes,
        seconds=seconds,
        interrupted=log.stopped,
        changes=log.changes,
        agent_step=agent_step,
        score=mean,
        score_error=error,
        scored_episodes=len(totals),
        all_alike=score.all_alike,
        bias=bias(log),
        random_score=random,
        random_error=random_error,
        reward_100=log.curves.reward_100,
        stored_rewards=log.agent.stored_rewards if log.rewards_differ else None,
        lucky_test=log.best.score if log.over and assessment.solved is False else None,
    )
    if not log.stopped:
        summary.findings = diagnose(
            Evidence(log.settings, log.curves, log.exploration, summary, score)
        )
    return summary


def bias(log: Log) -> float:
    """Max Q minus the return really earned, over the second half of the updates."""
    truth = log.curves["truth"]
    late = truth["step"] > log.settings.halfway_to(log.steps_done)
    gaps = (truth["q"] - truth["true_value"])[late]
    is_known = len(gaps) and log.agent.learn_step_counter and not log.rewards_differ
    return float(gaps.mean()) if is_known else math.nan


def in_words(run: Summary, episode_word: str) -> Iterator[str]:
    outcome = {True: "Solved", False: "Not solved", None: "Done"}[run.solved]
    score, count = "was not scored", run.scored_episodes
    if count and run.all_alike:
        score = f"scores {amount(run.score)} in its one episode, which training saw too"
    elif count:
        # A user's problem may draw its episodes from a few days of data, so we cannot say more.
        episodes = f"{episode_word}s" if run.problem else f"fresh {episode_word}s"
        score = f"scores {_with_error(run.score, run.score_error)} on {count} {episodes}"
    if run.problem and (cut := run.problem.cut_episodes):
        share = "and which was" if run.all_alike else f"of which {cut} were"
        score += f", {share} cut off at {run.problem.cut_at:,} steps (--time-limit)"
    random = f" Random play scores {_with_error(run.random_score, run.random_error)}."
    random = "" if run.interrupted else random
    yield (
        f"{'Stopped' if run.interrupted else outcome} after {run.steps:,} steps and "
        f"{run.seconds:.1f} s. The saved agent, from step {run.agent_step:,}, {score}.{random}"
    )
    if run.stored_rewards:
        low, high = run.stored_rewards
        yield f"Its bias is unknown. {OTHER_REWARDS} They ran from {low:.3g} to {high:.3g}."
    elif math.isnan(run.bias):
        yield "Its bias is unknown, since Q was never held against the truth after an update."
    else:
        yield (
            f"Its bias is {run.bias:+.3g}. That is max Q minus the return really earned, over the "
            "second half of the updates."
        )
    if run.lucky_test is not None:
        yield (
            f"Training stopped because one test scored {amount(run.lucky_test)}. The final "
            "episodes show that this test was lucky."
        )
    if run.atari:
        sticky = " +- ".join(map(amount, run.atari))
        yield f"With sticky actions, which it never met, it scores {sticky}."
    if run.problem and run.problem.measures:
        each = ", ".join(_measures(run.problem, 0 if run.all_alike else count))
        yield f"Its measures, over an episode: {each}. --measure chooses sum, mean or last."
    if run.problem and count:
        yield from on_unknown_measures(in_use(run.problem.measured_as), run.problem.measures)
    if run.problem and not run.problem.reproducible:
        yield NOT_REPRODUCIBLE
    if run.lake:
        yield (
            "Its exact chance of reaching the goal within the time limit is "
            f"{run.lake.success:.4f}; the best possible is {run.lake.best_success:.4f}."
        )
    if run.grid:
        yield (
            f"At the start, max Q is {run.grid.q_start:.3f}. The greedy policy really earns "
            f"{run.grid.earned_start:.3f} there, and the best policy {run.grid.best_start:.3f}."
        )
    yield from run.findings


def _with_error(mean: float, error: float) -> str:
    return amount(mean) if math.isnan(error) else f"{amount(mean)} +- {amount(error)}"


def _measures(problem: OwnEpisodes, episodes: int) -> Iterator[str]:
    for name, value in problem.measures.items():
        count = problem.measured_episodes[name]
        few = f", in the {count} that gave it" if count < episodes else ""
        yield f"{name} {amount(value)} ({problem.measured_as[name]}{few})"


def on_unknown_measures(named: Collection[str], given: Collection[str]) -> Iterator[str]:
    for name in sorted(set(named) - set(given)):
        yield f"No episode gave a measure named {name}. They gave: {', '.join(given) or 'none'}."


def curves(log: Log, comparison: str = "") -> Drawing:
    judge, tables = log.judge, log.curves.tables
    flipped = any("double_q" in change for change in log.changes)
    title = f"{judge.task.name}: {'double_q was flipped' if flipped else log.agent.rule_name}"
    footer = f"{ONE_PAIR} dqnlab double {comparison}" if comparison else ""
    footer = OTHER_REWARDS if log.rewards_differ else footer
    late = Bias(bias(log), log.settings.halfway_to(log.steps_done), log.steps_done)
    return lambda figure: draw_curves(figure, tables, title, judge.test_label, late, footer)


def pictures(log: Log, agent: Agent, comparison: str = "") -> dict[str, Drawing]:
    """The run's pictures, by file name. `comparison` is the lesson's."""
    judge, drawings = log.judge, {"curves.png": curves(log, comparison)}
    if judge.grid:
        layout, observations, exact, arrows, _ = judge.grid
        learned = agent.q_values(observations)
        drawings["values.png"] = lambda figure: draw_values(figure, layout, learned, exact, arrows)
    return drawings
