"""What a study's runs show: its table, verdict and figures."""

from collections.abc import Collection, Iterator
from functools import partial

import numpy as np

from dqnlab.experiments import verdicts
from dqnlab.experiments.method import method
from dqnlab.experiments.plan import Plan
from dqnlab.experiments.report import Files, Report, Table
from dqnlab.experiments.results import Key, Results
from dqnlab.experiments.runner import Runs, file_name
from dqnlab.experiments.trial import POINTS
from dqnlab.intervals import mean_of_known
from dqnlab.plots.experiments import draw_against, draw_learning
from dqnlab.plots.figures import Drawing
from dqnlab.records import Outcome
from dqnlab.run.summary import NOT_REPRODUCIBLE


def report(runs: Runs) -> Report:
    plan, counts = runs.plan, _shared_episodes(runs)

    def metrics(key: Key, found: Outcome) -> dict[str, float]:
        count = counts[key.seed, key.value]
        return {name: mean_of_known(values[:count]) for name, values in found.scores.items()}

    results = runs.results(metrics)
    groups = [results.at(value) for value in results.values]
    differences = verdicts.differences([group["reward"] for group in groups])
    each, verdict = [], []
    table = Table([plan.varied, "policy"] if plan.varied else ["policy"], results.metrics)
    for value, group, found in zip(results.values, groups, differences, strict=True):
        each.append({**group.scores(), "differences": [x.as_json() for x in found]})
        lines = verdicts.on_scores(group["reward"], found) if group.arms else ["Every run failed."]
        if plan.varied:
            lines = [f"With {plan.varied}={value}:", *(f"  {line}" for line in lines)]
        verdict += lines
        table.add(group, *([str(value)] if plan.varied else []))

    cut_at = min((x.cut_at for x in runs.finished.values() if x.cut_at), default=None)
    if cut_at:
        verdict.append(f"Some episodes were cut off at {cut_at:,} steps.")
    words = "\n".join([*verdict, *_caveats(runs, results)])
    paragraph = " ".join(
        [method(plan, results.seeds, [*counts.values()], cut_at), *runs.on_releases()]
    )
    findings = list(_findings(runs))
    overall = {**results.scores(), "verdict": words, "findings": findings, "method": paragraph}
    files: Files = {"method.txt": f"{paragraph}\n", "seeds.csv": results.rows("seed", "policy")}
    drawings = {**_against_values(plan, results), **_learning_curves(runs, results)}
    heading = f"Means over {len(results.seeds)} seeds, with 95% intervals:"
    return Report(
        results.summary(overall, each),
        "\n\n".join([heading, str(table), words, *findings]),
        {**table.files(), **files},
        {f"{name}.{end}": draw for name, draw in drawings.items() for end in ("png", "pdf")},
        dpi=300,
    )


def _shared_episodes(runs: Runs) -> dict[tuple[int, str | None], int]:
    """By seed and varied value: how many episodes every policy has played. Only those count."""
    counts: dict[tuple[int, str | None], int] = {}
    for (_, seed, value), found in runs.finished.items():
        played = len(found.scores["reward"])
        counts[seed, value] = min(counts.get((seed, value), played), played)
    return counts


# ---------------------------------------------------------------------- words


def _caveats(runs: Runs, results: Results) -> Iterator[str]:
    finished, agents = runs.finished, runs.plan.agents
    for arm in dict.fromkeys(key.arm for key in results.errors):
        seeds = ", ".join(map(str, sorted({x.seed for x in results.errors if x.arm == arm})))
        rest = "Its numbers are from its other seeds, and may flatter it."
        rest = rest if arm in results.arms else "It is left out."
        yield f"{arm} failed on the seeds {seeds}: seeds.csv has the errors. {rest}"

    def has_gaps(metric: str) -> bool:
        return any(np.isnan(x.scores.get(metric, np.nan)).any() for x in finished.values())

    yield from verdicts.on_gaps(list(filter(has_gaps, results.metrics)))
    trained = [found for key, found in finished.items() if key.arm in agents]
    if trained and all(x.all_alike for x in trained):
        yield "Each agent plays one episode again and again, which training saw too."
    if not all(x.reproducible for x in trained):
        yield NOT_REPRODUCIBLE
    yield from runs.on_releases()


def _findings(runs: Runs) -> Iterator[str]:
    """Each kind once, as its first run gave it, with all the runs that have it."""
    kinds: dict[str, list[tuple[Key, str]]] = {}
    for key in filter(runs.finished.__contains__, runs.plan.keys):
        for finding in runs.finished[key].findings:
            kinds.setdefault(" ".join(finding.split()[:5]), []).append((key, finding))
    for (first, finding), *others in kinds.values():
        line = f"{finding} That is for {first.name(runs.plan.varied)}."
        if others:
            line += f" It also holds for: {'; '.join(x.name(runs.plan.varied) for x, _ in others)}."
        yield line


# ---------------------------------------------------------------------- figures


def _against_values(plan: Plan, results: Results) -> dict[str, Drawing]:
    drawings: dict[str, Drawing] = {}
    for i, metric in enumerate(results.metrics if plan.varied else ()):
        numbers = {
            arm: np.where(np.isinf(x), np.nan, x) for arm, x in results.by_value(metric).items()
        }
        name = file_name(f"vary-{metric[:60]}")
        is_taken = name.casefold() in map(str.casefold, drawings)
        drawings[f"{name}-{i}" if is_taken else name] = partial(
            draw_against,
            name=str(plan.varied).removeprefix("env."),
            values=list(map(str, plan.values)),
            arms={arm: x for arm, x in numbers.items() if arm not in plan.baselines},
            baselines={arm: x for arm, x in numbers.items() if arm in plan.baselines},
            label=f"{metric} of an episode",
        )
    return drawings


def _learning_curves(runs: Runs, results: Results) -> dict[str, Drawing]:
    plan, drawings = runs.plan, dict[str, Drawing]()
    for value in plan.values:
        by_arm: dict[str, list[Outcome]] = {arm: [] for arm in results.at(value).arms}
        for key, outcome in runs.finished.items():
            if key.value == value:
                by_arm[key.arm].append(outcome)
        if any(len(outcome.curve) for each in by_arm.values() for outcome in each):
            name = file_name(f"learning-{plan.varied}={value}") if plan.varied else "learning"
            drawings[name] = _learning_figure(by_arm, plan.baselines)
    return drawings


def _learning_figure(by_arm: dict[str, list[Outcome]], baselines: Collection[str]) -> Drawing:
    """Every point, baseline and kept agent is the mean of the same first episodes of each seed."""
    every = [outcome for each in by_arm.values() for outcome in each]
    widths = [x.curve.shape[1] for x in every if x.curve.ndim == 2]
    count = min([*widths, *(len(x.scores["reward"]) for x in every)])
    steps, curves, levels = {}, {}, {}
    for arm, each in by_arm.items():
        levels[arm] = float(np.mean([x.scores["reward"][:count] for x in each]))
        if trained := [x for x in each if len(x.curve)]:
            steps[arm] = np.linspace(0, max(x.curve_steps[-1] for x in trained), POINTS + 1)[1:]
            curves[arm] = np.array([_curve(x, steps[arm], count) for x in trained])
    is_early = any(0 < x.agent_step < x.curve_steps[-1] for x in every if len(x.curve))
    return partial(
        draw_learning,
        steps=steps,
        arms=curves,
        baselines={arm: level for arm, level in levels.items() if arm in baselines},
        kept={arm: levels[arm] for arm in curves} if is_early else {},
        label=f"reward, mean of {count} episode{'s' if count > 1 else ''} a seed",
    )


def _curve(run: Outcome, steps: np.ndarray, episodes: int) -> np.ndarray:
    means = run.curve.reshape(len(run.curve), -1)[:, :episodes].mean(axis=1)
    return np.interp(steps, run.curve_steps, means)
