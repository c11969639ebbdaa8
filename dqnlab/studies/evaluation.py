"""A saved agent beside random play and the user's rules, episode by episode."""

import math
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

import numpy as np
from tqdm import tqdm

from dqnlab import archive, spreadsheets
from dqnlab.archive import Data
from dqnlab.envs.problem import Problem
from dqnlab.intervals import interval
from dqnlab.measure.episodes import Episode, Policy, totals_by_measure, whole_episodes
from dqnlab.records import folder
from dqnlab.records.progress import can_draw_bars
from dqnlab.studies.study_trials import baseline_policy
from dqnlab.studies.tables import Table, column_names

AGENT, MOST_COLUMNS = "agent", 200
QValues = Callable[[Problem], np.ndarray]  # the agent's, for where the problem stands


def play_all(
    make: Callable[[int | None], Problem],  # from a time limit, or None for its usual one
    q_values: QValues,
    baselines: dict[str, str],
    count: int,
    budget: float,
    seed: int,
    limit: int | None = None,
) -> tuple[dict[str, list[Episode]], list[Data], int]:
    """Each policy's episodes, the agent's first one step by step, and the time limit.

    Each policy gets a new instance in turn, so a problem that moves through data starts alike.
    """
    played, steps = dict[str, list[Episode]](), list[Data]()
    for name in (AGENT, *baselines):
        with (
            closing(make(limit)) as problem,
            tqdm(desc=name, unit=" steps", leave=False, disable=not can_draw_bars()) as bar,
        ):
            if name == AGENT:
                policy = _traced(problem, q_values, steps)
            else:
                policy = baseline_policy(problem, baselines[name], seed)
            played[name] = whole_episodes(
                problem, policy, count, seed, budget, lambda: bar.update() or True
            )
        if not problem.known_limit and any(episode.cut for episode in played[name]):
            # This policy can play for ever. Scores only compare if all are cut off alike.
            return play_all(make, q_values, baselines, count, budget, seed, problem.limit)
        count, budget = len(played[AGENT]), math.inf
    return played, steps[: len(played[AGENT][0].rewards)], problem.limit


def _traced(problem: Problem, q_values: QValues, steps: list[Data]) -> Policy:
    """The greedy policy. It writes down each step of its first episode."""

    def policy(features: np.ndarray, mask: np.ndarray | None) -> tuple[int, float]:
        q = q_values(problem)
        q = q if mask is None else np.where(mask, q, -np.inf)
        action = int(q.argmax())
        if problem.age == len(steps) and problem.on_step and not problem.over:
            row = {
                "step": problem.age + 1,
                **dict(_columns(problem)),
                "action": problem.actions.labels()[action],
                "q": q[action],
            }
            each = zip(problem.actions.labels(), q, strict=True) if len(q) <= 20 else ()
            steps.append(row | {f"q[{label}]": x if np.isfinite(x) else "" for label, x in each})
        return action, math.nan

    def note_outcome(reward: float, measures: dict[str, float]) -> None:
        steps[-1] |= {"reward": reward}
        steps[-1] |= {f"info.{x}" if x in steps[-1] else x: value for x, value in measures.items()}
        problem.on_step = None if problem.over else note_outcome

    problem.on_step = note_outcome
    return policy


def _columns(problem: Problem) -> Iterator[tuple[str, float]]:
    """The observation's own numbers. Of a large array, only the mean."""
    for name, numbers in problem.observations.by_part(problem.seen):
        if len(numbers) > MOST_COLUMNS:
            yield f"mean of {name}", numbers.mean()
        else:
            yield from ((name + f"[{i}]" * (len(numbers) > 1), x) for i, x in enumerate(numbers))


def report_evaluation(
    path: Path, played: dict[str, list[Episode]], steps: list[Data], limit: int
) -> None:
    score = {name: [episode.total for episode in episodes] for name, episodes in played.items()}
    names = list(totals_by_measure([episode for each in played.values() for episode in each]))
    measures = {
        x: {
            name: [episode.measures.get(x, 0.0) for episode in each]
            for name, each in played.items()
        }
        for x in names
    }
    numbers = {name: np.array([x[name] for x in (score, *measures.values())]) for name in played}
    gaps = {name: numbers[AGENT] - numbers[name] for name in played if name != AGENT}
    rows = {**numbers, **{f"{AGENT} minus {name}": x for name, x in gaps.items()}}
    table = Table(
        ["policy"], column_names(names), [([name], [*map(interval, x)]) for name, x in rows.items()]
    )
    table.save(path)
    by_episode = [[name, i + 1, *row] for name, x in numbers.items() for i, row in enumerate(x.T)]
    spreadsheets.write(path / "scores.csv", [["policy", "episode", *table.measures], *by_episode])
    header = list(dict.fromkeys(name for row in steps for name in row))
    spreadsheets.write(
        path / "episode.csv", [header, *([row.get(x, "") for x in header] for row in steps)]
    )

    lines = [_in_words(name, x[0]) for name, x in gaps.items()]
    if cut := sum(episode.cut for each in played.values() for episode in each):
        lines.append(f"{cut} episodes were cut off at {limit:,} steps.")
    summary = {
        "format": archive.FORMAT,
        "score": score,
        "measures": measures,
        "differences": {name: interval(x[0])._asdict() for name, x in gaps.items()},
        "verdict": "\n".join(lines),
    }
    archive.write_json(path / folder.SUMMARY, summary)
    print(f"Means over {len(score[AGENT])} episodes, with 95% intervals:\n\n{table}\n")
    print(
        summary["verdict"],
        "These intervals are for this one agent. `dqnlab study` trains several.",
        sep="\n",
    )
    print(f"\nIn {path}: table.csv, table.md, table.tex, scores.csv, episode.csv")


def _in_words(name: str, gaps: np.ndarray) -> str:
    gap = interval(gaps)
    if not gaps.any():
        return f"The agent and {name} earn the same in every episode."
    if gap.low > 0 or gap.high < 0:
        return f"The agent earns {'more' if gap.mean > 0 else 'less'} than {name}: {gap}."
    return f"We cannot tell the agent from {name}: {gap}."
