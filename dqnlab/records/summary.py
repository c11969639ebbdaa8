"""A finished run in numbers, words and pictures."""

import math

import numpy as np

from dqnlab import archive
from dqnlab.agent.interface import Agent
from dqnlab.archive import Data
from dqnlab.log import Log
from dqnlab.measure.curves import COLUMNS
from dqnlab.measure.findings import Evidence, diagnose
from dqnlab.palette import amount
from dqnlab.plots.curves import draw_curves
from dqnlab.plots.figures import Drawing
from dqnlab.plots.grids import draw_values


def summarize(log: Log, agent: Agent, agent_step: int, scores: np.ndarray, seconds: float) -> Data:
    """The contents of summary.json. `agent` is the saved one, and `scores` are its episodes."""
    found = log.judge.assess(agent, scores.mean(), log.best_score)
    run = Evidence(log.settings, log.curves, log.steps_done, log.exploration, bool(found["solved"]))
    return {
        "format": archive.FORMAT,
        "steps": log.steps_done,
        "episodes": log.curves.episodes,
        "seconds": seconds,
        "interrupted": log.stopped,
        "changes": log.changes,
        "agent_step": agent_step,
        "score": scores.mean(),
        "score_error": scores.std(ddof=1) / math.sqrt(len(scores)),
        "scored_episodes": len(scores),
        "reward_100": log.curves.reward_100,
        **found,
        "findings": [] if log.stopped else diagnose(run),
    }


def in_words(summary: Data, episode_word: str) -> list[str]:
    outcome = {True: "Solved", False: "Not solved", None: "Done"}[summary["solved"]]
    lines = [
        f"{'Stopped' if summary['interrupted'] else outcome} after {summary['steps']:,} steps "
        f"and {summary['seconds']:.1f} s. The saved agent, from step {summary['agent_step']:,}, "
        f"scores {amount(summary['score'])} +- {amount(summary['score_error'])} on "
        f"{summary['scored_episodes']} fresh {episode_word}s."
    ]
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


def pictures(log: Log, agent: Agent) -> dict[str, Drawing]:
    """The run's pictures, by file name."""
    judge, tables = log.judge, {name: log.curves[name] for name in COLUMNS}
    drawings: dict[str, Drawing] = {
        "curves.png": lambda figure: draw_curves(figure, tables, judge.task.name, judge.test_label)
    }
    if judge.grid:
        layout, observations, exact, arrows = judge.grid
        learned = agent.q_values(observations)
        drawings["values.png"] = lambda figure: draw_values(figure, layout, learned, exact, arrows)
    return drawings
