"""A finished run in numbers, words and pictures."""

import math

import numpy as np

from dqnlab import archive
from dqnlab.agent.interface import Agent
from dqnlab.archive import Data
from dqnlab.intervals import mean_and_error
from dqnlab.log import Log
from dqnlab.measure.curves import COLUMNS
from dqnlab.measure.findings import Evidence, diagnose
from dqnlab.palette import amount
from dqnlab.plots.curves import Bias, draw_curves
from dqnlab.plots.figures import Drawing
from dqnlab.plots.grids import draw_values

ONE_PAIR = "One pair of runs may differ by luck. To compare double_q off and on over 10 seeds:"
OTHER_REWARDS = "The agent was given other rewards than the task's, so Q estimates those."


def summarize(log: Log, agent: Agent, agent_step: int, scores: np.ndarray, seconds: float) -> Data:
    """The contents of summary.json. `agent` is the saved one, and `scores` are its episodes."""
    score, error = mean_and_error(scores)  # Ctrl-C can come before any episode has ended
    random, random_error = mean_and_error([] if log.stopped else log.judge.random_scores())
    summary = {
        "format": archive.FORMAT,
        "steps": log.steps_done,
        "steps_allowed": log.settings.steps,
        "episodes": log.curves.episodes,
        "seconds": seconds,
        "interrupted": log.stopped,
        "changes": log.changes,
        "agent_step": agent_step,
        "score": score,
        "score_error": error,
        "scored_episodes": len(scores),
        "bias": bias(log),
        "random_score": random,
        "random_error": random_error,
        "reward_100": log.curves.reward_100,
        **log.judge.assess(agent, score, log.best_score),
    }
    if log.rewards_differ:
        summary["stored_rewards"] = log.agent.stored_rewards
    if log.over and summary["solved"] is False:
        summary["lucky_test"] = log.best_score
    run = Evidence(log.settings, log.curves, log.steps_done, log.exploration, summary)
    return {**summary, "findings": [] if log.stopped else diagnose(run)}


def bias(log: Log) -> float:
    """Max Q minus the return really earned, over the second half of the updates."""
    truth = log.curves["truth"]
    late = truth["step"] > log.settings.halfway_to(log.steps_done)
    gaps = (truth["q"] - truth["true_value"])[late]
    is_known = len(gaps) and log.agent.learn_step_counter and not log.rewards_differ
    return float(gaps.mean()) if is_known else math.nan


def in_words(summary: Data, episode_word: str) -> list[str]:
    outcome = {True: "Solved", False: "Not solved", None: "Done"}[summary["solved"]]
    score = "was not scored"
    if count := summary["scored_episodes"]:
        error = f" +- {amount(summary['score_error'])}" if count > 1 else ""
        score = f"scores {amount(summary['score'])}{error} on {count} fresh {episode_word}s"
    if cut := summary.get("cut_episodes"):
        score += f", of which {cut} were cut off at {summary['cut_at']:,} steps (--time-limit)"
    lines = [
        f"{'Stopped' if summary['interrupted'] else outcome} after {summary['steps']:,} steps "
        f"and {summary['seconds']:.1f} s. The saved agent, from step {summary['agent_step']:,}, "
        f"{score}."
    ]
    if not summary["interrupted"]:
        lines[0] += f" Random play scores {amount(summary['random_score'])}."
    if "stored_rewards" in summary:
        low, high = summary["stored_rewards"]
        lines.append(f"Its bias is unknown. {OTHER_REWARDS} They ran from {low:.3g} to {high:.3g}.")
    elif math.isnan(summary["bias"]):
        lines.append(
            "Its bias is unknown, since Q was never held against the truth after an update."
        )
    else:
        lines.append(
            f"Its bias is {summary['bias']:+.3g}. That is max Q minus the return really earned, "
            "over the second half of the updates."
        )
    if "lucky_test" in summary:
        lines.append(
            f"Training stopped because one test scored {amount(summary['lucky_test'])}. "
            "The fresh episodes show that this test was lucky."
        )
    if "sticky_score" in summary:
        lines.append(
            f"With sticky actions, which it never met, it scores {amount(summary['sticky_score'])} "
            f"+- {amount(summary['sticky_error'])}."
        )
    if measures := summary.get("measures"):
        each = ", ".join(f"{name} {amount(total)}" for name, total in measures.items())
        lines.append(f"Its measures, added up over an episode: {each}.")
    if "success" in summary:
        lines.append(
            "Its exact chance of reaching the goal within the time limit is "
            f"{summary['success']:.4f}; the best possible is {summary['best_success']:.4f}."
        )
    if "q_start" in summary:
        lines.append(
            f"At the start, max Q is {summary['q_start']:.3f}. The greedy policy really earns "
            f"{summary['earned_start']:.3f} there, and the best policy {summary['best_start']:.3f}."
        )
    return [*lines, *summary["findings"]]


def curves(log: Log, comparison: str = "") -> Drawing:
    judge, tables = log.judge, {name: log.curves[name] for name in COLUMNS}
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
