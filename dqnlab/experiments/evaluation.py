"""`dqnlab evaluate`: a study that trains nothing, with episodes in the place of seeds."""

import math
from collections.abc import Callable, Iterator
from contextlib import closing

import numpy as np
from tqdm import tqdm

from dqnlab.envs.problem import Problem
from dqnlab.experiments import verdicts
from dqnlab.experiments.report import Report, Table
from dqnlab.experiments.results import Key, Results, with_measures
from dqnlab.experiments.trial import baseline_policy
from dqnlab.intervals import interval
from dqnlab.measure.rollouts import Episode, Move, Policy, whole_episodes
from dqnlab.run.progress import can_draw_bars
from dqnlab.run.sources import Source

AGENT, MOST_COLUMNS = "agent", 200


class Trace:
    """The first episode that is played, with a row for each step."""

    def __init__(self) -> None:
        self.rows: list[dict[str, object]] = []
        self._is_whole = False

    def note(self, problem: Problem, move: Move | None) -> None:
        if self._is_whole:
            return
        if move and move.q is not None:
            row, labels = self.rows[-1], problem.actions.labels()
            row |= {"action": labels[move.action], "q": move.q[move.action]}
            for label, q in zip(labels, move.q, strict=True) if len(labels) <= 20 else ():
                row[f"q[{label}]"] = q if np.isfinite(q) else ""
            row["reward"] = move.reward
            row |= {f"info.{x}" if x in row else x: y for x, y in problem.step_measures.items()}
        self._is_whole = problem.over
        if not problem.over:
            self.rows.append({"step": problem.age + 1, **dict(self._observation(problem))})

    def _observation(self, problem: Problem) -> Iterator[tuple[str, float]]:
        """Its own numbers. Of a large array, only the mean."""
        for name, numbers in problem.observations.by_part(problem.seen):
            if len(numbers) == 1:
                yield name, numbers[0]
            elif len(numbers) > MOST_COLUMNS:
                yield f"mean of {name}", numbers.mean()
            else:
                yield from ((f"{name}[{i}]", x) for i, x in enumerate(numbers))

    def table(self) -> list[list[object]]:
        header = list(dict.fromkeys(name for row in self.rows for name in row))
        return [[*header], *([row.get(name, "") for name in header] for row in self.rows)]


def evaluate(
    make: Callable[[int | None], Problem],  # from a time limit, or None for its usual one
    agent: Callable[[Problem], Policy],
    baselines: dict[str, Source],
    count: int,
    budget: float,
    seed: int,
    limit: int | None = None,
) -> Report:
    """Each policy gets an instance of its own, so one that moves through data starts alike."""
    played, trace = dict[str, list[Episode]](), Trace()

    def go_on(episode: Episode) -> bool:
        trace.note(problem, episode.last)
        bar.update()
        return True

    for name, rule in {AGENT: None, **baselines}.items():
        with (
            closing(make(limit)) as problem,
            tqdm(desc=name, unit=" steps", leave=False, disable=not can_draw_bars()) as bar,
        ):
            policy = baseline_policy(problem, rule.name, seed) if rule else agent(problem)
            played[name] = whole_episodes(problem, policy, count, seed, budget, go_on)
        if not problem.known_limit and any(episode.cut for episode in played[name]):
            # This policy can play for ever. Scores only compare if all are cut off alike.
            return evaluate(make, agent, baselines, count, budget, seed, problem.limit)
        count, budget = len(played[AGENT]), math.inf
    return _report(played, trace, problem.limit)


def _report(played: dict[str, list[Episode]], trace: Trace, limit: int) -> Report:
    results = Results(
        {
            Key(name, number): with_measures(episode.total, episode.measures)
            for name, episodes in played.items()
            for number, episode in enumerate(episodes, 1)
        }
    )
    table = Table(["policy"], results.metrics)
    table.add(results)
    columns, lines, differences = [results[metric] for metric in results.metrics], [], {}
    for name in results.arms[1:]:
        gaps = [x[AGENT] - x[name] for x in columns]
        table.rows.append(([f"{AGENT} minus {name}"], list(map(interval, gaps))))
        lines.append(verdicts.on_episodes(name, gaps[0]))
        differences[name] = interval(gaps[0])._asdict()
    if cut := sum(episode.cut for episodes in played.values() for episode in episodes):
        lines.append(f"{cut} episodes were cut off at {limit:,} steps.")

    verdict = "\n".join(lines)
    scores = [row[:-1] for row in results.rows("episode", "policy")]  # none has an error
    return Report(
        {**results.scores(), "differences": differences, "verdict": verdict},
        f"Means over {len(results.seeds)} episodes, with 95% intervals:\n\n{table}\n\n{verdict}\n"
        "These intervals are for this one agent. `dqnlab study` trains several.",
        {**table.files(), "scores.csv": scores, "episode.csv": trace.table()},
    )
