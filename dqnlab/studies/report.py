"""What a comparison leaves: its summary, each seed's numbers, its figures and its verdict."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from dqnlab import archive, spreadsheets
from dqnlab.archive import Data
from dqnlab.intervals import interval, paired
from dqnlab.plots import figures
from dqnlab.plots.comparisons import Group, draw_comparison, draw_variation
from dqnlab.plots.figures import Drawing
from dqnlab.plots.grids import draw_bias_map, draw_paths
from dqnlab.records import folder
from dqnlab.studies.comparison import ComparisonSettings, compared_setting
from dqnlab.studies.runs import Runs
from dqnlab.studies.trial import Key
from dqnlab.studies.verdict import ByArm, verdict, verdict_on_play

if TYPE_CHECKING:
    from matplotlib.figure import Figure

NUMBERS = ("bias", "earned", "score")
CURVES = ("step", "q", "true_value", "landmark_q", "cost", "disagreement")
VARIANTS = {
    "double_q": "double Q",
    "dueling": "dueling",
    "prioritized": "prioritized replay",
    "n_step": "{}-step returns",
    "hold": "held random actions",
}


def on_bias(bias: ByArm, differences: np.ndarray) -> Data:
    return {"bias": bias, "difference": interval(differences)._asdict(), "verdict": verdict(bias)}


def report(settings: ComparisonSettings, runs: Runs, differences: np.ndarray) -> Data:
    """`differences` is the first arm's bias minus the second's: [varied values, seeds]."""
    plan, results, seeds = runs.plan, runs.results, runs.complete_seeds

    def gathered(value: str | None) -> Group:
        return {
            m: {arm: np.array([results[Key(arm, s, value)][m] for s in seeds]) for arm in plan.arms}
            for m in (*NUMBERS, *CURVES)
        }

    groups = {value: gathered(value) for value in plan.values}
    overall = {
        m: {arm: np.mean([g[m][arm] for g in groups.values()], axis=0) for arm in plan.arms}
        for m in NUMBERS
    }
    summary = {
        "seeds": seeds,
        "compared": compared_setting(plan.lesson.settings, settings),
        **_findings(overall, differences.mean(axis=0)),
        "failed": runs.failures,
        "updates": sum(result["updates"] for result in results.values()),
        "run_seconds": sum(result["seconds"] for result in results.values()),
    }
    lines = []
    if plan.varied:
        each = [
            {"value": value, **_findings(group, row)}
            for (value, group), row in zip(groups.items(), differences, strict=True)
        ]
        summary["vary"] = {"name": plan.varied, "results": each}
        lines = [f"{plan.varied}={found['value']}: {found['verdict']}" for found in each]
        summary["verdict"] = f"Averaged over {plan.varied}: {summary['verdict']}"
    summary["verdict"] += _shared_variants(runs)
    if lost := sorted(set(plan.seeds) - set(seeds)):
        summary["verdict"] += f" Failed seeds are left out: {', '.join(map(str, lost))}."

    varied = [plan.varied] if plan.varied else []
    rows: list[list[object]] = [["seed", "arm", *varied, *NUMBERS, "error"]]
    for key in plan.keys:
        numbers = [results[key][m] if key in results else "" for m in NUMBERS]
        rows.append(
            [key.seed, key.arm, *[key.value] * len(varied), *numbers, runs.failed.get(key, "")]
        )
    lines += [summary["verdict"], summary["verdict_on_play"]]
    return publish(settings, runs.path, summary, rows, _pictures(runs, groups, summary), lines)


def publish(
    settings: ComparisonSettings,
    path: Path,
    summary: Data,
    rows: Sequence[Sequence[object]],
    pictures: dict[str, Drawing],
    lines: Sequence[str],
) -> Data:
    summary = {"format": archive.FORMAT, "task": settings.task, "failed": [], **summary}
    summary["command"] = settings.command()
    spreadsheets.write(path / "seeds.csv", rows)
    archive.write_bytes(path / "command.txt", f"{summary['command']}\n".encode())
    for name, draw in pictures.items():
        figures.save(draw, path / name, dpi=150)
    figures.save(pictures["comparison.png"], path / "comparison.pdf")
    archive.write_json(path / folder.SUMMARY, summary)
    for line in lines:
        print("\n" + line)
    print("\nPictures:", ", ".join(str(path / name) for name in pictures), flush=True)
    if settings.show:
        figures.show(pictures.values())
    return archive.read_json(path / folder.SUMMARY)


def _pictures(runs: Runs, groups: dict[str | None, Group], summary: Data) -> dict[str, Drawing]:
    plan = runs.plan
    judge, other = (plan.lesson.judge(plan.cells[arm, plan.values[0]]) for arm in plan.arms)
    task = vars(runs.settings)["task"]
    task = task if plan.varied or task in plan.lesson.settings.presets else judge.task.name
    title = f"{task}: {' against '.join(plan.arms)}, {len(summary['seeds'])} paired seeds"
    # Arms that differ in their discount or their maze have no one true value.
    landmark = None
    if judge.landmark and other.landmark and judge.landmark.value == other.landmark.value:
        landmark = judge.landmark.name, judge.landmark.value

    halfway = min(settings.halfway for settings in plan.cells.values())

    def draw(figure: "Figure") -> None:
        if plan.varied:
            draw_variation(
                figure,
                title,
                plan.varied,
                {str(v): g for v, g in groups.items()},
                summary["verdict"],
            )
        else:
            draw_comparison(figure, title, groups[None], landmark, halfway, summary["verdict"])

    pictures: dict[str, Drawing] = {"comparison.png": draw}
    if judge.grid and other.grid and judge.grid.layout == other.grid.layout and not plan.varied:
        layout = judge.grid.layout
        if bias := _of_each_seed(runs, "late_probe_bias"):
            by_cell = {arm: x.mean(axis=0) for arm, x in bias.items()}
            pictures["bias_map.png"] = lambda figure: draw_bias_map(figure, layout, by_cell)
        is_certain = judge.grid.moves is not None and other.grid.moves is not None
        if landmark and is_certain and (q := _of_each_seed(runs, "final_q")):
            exact, path_of = judge.grid.exact_q, judge.grid.greedy_path
            pictures["paths.png"] = lambda figure: draw_paths(figure, layout, q, exact, path_of)
    return pictures


def _of_each_seed(runs: Runs, name: str) -> ByArm:
    """A run that an earlier release saved may lack this entry. Then its seed is left out."""
    arms = runs.plan.arms
    rows = [[runs.results[Key(arm, s)].get(name) for arm in arms] for s in runs.complete_seeds]
    pairs = [pair for pair in rows if all(x is not None for x in pair)]
    return dict(zip(arms, np.array(pairs).swapaxes(0, 1), strict=True)) if pairs else {}


def _findings(group: Group, differences: np.ndarray) -> Data:
    return {
        **on_bias(group["bias"], differences),
        "earned": group["earned"],
        "earned_difference": paired(group["earned"])._asdict(),
        "score": group["score"],
        "score_difference": paired(group["score"])._asdict(),
        "verdict_on_play": verdict_on_play(group["score"]),
    }


def _shared_variants(runs: Runs) -> str:
    """An arm named natural may be more than plain DQN, if its lesson is."""
    cells = [vars(settings) for settings in runs.plan.cells.values()]
    shared = [
        words.format(cells[0][name])
        for name, words in VARIANTS.items()
        if cells[0].get(name) not in (None, False)
        and all(x[name] == cells[0][name] for x in cells)
        and (cells[0][name] is True or cells[0][name] > 1)
    ]
    return f" Both arms use {', '.join(shared)}." if shared else ""
