"""What a comparison leaves: its summary, each seed's numbers, its figures and its verdict."""

import csv
import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from dqnlab import archive, folder, plots
from dqnlab.comparison_plots import draw_comparison, draw_variation
from dqnlab.errors import InputError
from dqnlab.grid_plots import draw_bias_map
from dqnlab.plan import Plan, command
from dqnlab.verdict import paired, verdict, verdict_on_play

NUMBERS = ("bias", "earned", "score")


def name(plan: Plan, key: tuple[str | None, str, int]) -> str:
    value, arm, seed = key
    return f"seed {seed}, {arm}" + (f", {plan.varied}={value}" if plan.varied else "")


def on_bias(bias: dict[str, Any]) -> dict[str, Any]:
    return {"bias": bias, "difference": paired(bias)._asdict(), "verdict": verdict(bias)}


def of_trials(
    settings: Any, plan: Plan, results: dict[Any, Any], failed: dict[Any, str], path: Path
) -> dict[str, Any]:
    lost = sorted({seed for _, _, seed in failed})
    seeds = [seed for seed in plan.seeds if seed not in lost]  # a pair is only of use whole
    if not seeds:
        raise InputError(f"Every seed failed. The first: {next(iter(failed.values()))}")

    def gathered(value: str | None) -> dict[str, dict[str, np.ndarray]]:
        """For each measure, each arm's results with a row for each seed."""
        measures = next(iter(results.values()))
        return {
            m: {arm: np.array([results[value, arm, s][m] for s in seeds]) for arm in plan.arms}
            for m in measures
        }

    groups = {value: gathered(value) for value in plan.values}
    overall = {
        m: {arm: np.mean([g[m][arm] for g in groups.values()], axis=0) for arm in plan.arms}
        for m in NUMBERS
    }
    summary = {"seeds": seeds, "compared": plan.compared, **_findings(overall)}
    summary["failed"] = [
        {"run": name(plan, k), "seed": k[2], "error": e} for k, e in failed.items()
    ]
    summary["updates"] = sum(result["updates"] for result in results.values())
    summary["run_seconds"] = sum(result["seconds"] for result in results.values())

    judge, other = (
        plan.task.lesson.make_judge(plan.trials[plan.values[0], arm, seeds[0]].settings)
        for arm in plan.arms
    )
    # Arms that differ in their discount or their maze have no one true value.
    landmark = judge.landmark
    if landmark and landmark.value != other.landmark.value:
        landmark = None
    lines = []
    if plan.varied:
        each = [{"value": value, **_findings(group)} for value, group in groups.items()]
        summary["vary"] = {"name": plan.varied, "results": each}
        lines = [f"{plan.varied}={found['value']}: {found['verdict']}" for found in each]
        summary["verdict"] = f"Averaged over {plan.varied}: {summary['verdict']}"
    if lost:
        summary["verdict"] += f" Failed seeds are left out: {', '.join(map(str, lost))}."
    title = f"{settings.task if plan.varied else judge.name}: {' against '.join(plan.arms)}"
    title += f", {len(seeds)} paired seeds"

    def draw(figure: Any) -> None:
        if plan.varied:
            draw_variation(figure, title, plan.varied, groups)
        else:
            draw_comparison(figure, title, groups[None], landmark, summary["verdict"])

    pictures: dict[str, plots.Drawing] = {"comparison.png": draw}
    if hasattr(judge, "layout") and not plan.varied and plan.compared != "layout":
        by_cell = {arm: rows.mean(axis=0) for arm, rows in groups[None]["probe_bias"].items()}
        pictures["bias_map.png"] = lambda figure: draw_bias_map(figure, judge.layout, by_cell)

    varied = [plan.varied] if plan.varied else []
    rows: list[list[Any]] = [["seed", "arm", *varied, *NUMBERS, "error"]]
    for key in plan.trials:
        value, arm, seed = key
        numbers = [results[key][m] if key in results else "" for m in NUMBERS]
        rows.append([seed, arm, *[value] * len(varied), *numbers, failed.get(key, "")])
    lines += [summary["verdict"], summary["verdict_on_play"]]
    return publish(settings, path, summary, rows, pictures, lines)


def publish(
    settings: Any,
    path: Path,
    summary: dict[str, Any],
    rows: Sequence[Sequence[Any]],
    pictures: dict[str, plots.Drawing],
    lines: Sequence[str],
) -> dict[str, Any]:
    summary = {"format": archive.FORMAT, "task": settings.task, "failed": [], **summary}
    summary["command"] = command(settings)
    table = io.StringIO()
    csv.writer(table).writerows([map(_cell, row) for row in rows])
    for file_name, text in (
        ("seeds.csv", table.getvalue()),
        ("command.txt", summary["command"] + "\n"),
    ):
        with archive.replacing(path / file_name) as file:
            file.write(text.encode())
    for file_name, draw in pictures.items():
        plots.save(draw, path / file_name, dpi=150)
    plots.save(pictures["comparison.png"], path / "comparison.pdf")
    archive.write_json(path / folder.SUMMARY, summary)
    for line in lines:
        print("\n" + line)
    print("\nPictures:", ", ".join(str(path / file_name) for file_name in pictures), flush=True)
    if settings.show:
        plots.show(pictures.values())
    return archive.read_json(path / folder.SUMMARY)


def _findings(group: dict[str, dict[str, np.ndarray]]) -> dict[str, Any]:
    return {
        **on_bias(group["bias"]),
        "earned": group["earned"],
        "earned_difference": paired(group["earned"])._asdict(),
        "score": group["score"],
        "score_difference": paired(group["score"])._asdict(),
        "verdict_on_play": verdict_on_play(group["score"]),
    }


def _cell(value: Any) -> Any:
    """Words that a spreadsheet would take for a formula get a quote in front."""
    if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")):
        return "'" + value
    return value
