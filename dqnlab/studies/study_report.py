"""What a study leaves: its table, figures, verdict, method and summary."""

from functools import partial

import numpy as np
from scipy.ndimage import uniform_filter1d

from dqnlab import archive, spreadsheets
from dqnlab.archive import Data
from dqnlab.intervals import interval
from dqnlab.plots import figures
from dqnlab.plots.figures import Drawing
from dqnlab.plots.studies import draw_against, draw_learning
from dqnlab.records import folder
from dqnlab.studies.differences import Difference, differences, in_words
from dqnlab.studies.method import method
from dqnlab.studies.runs import Runs
from dqnlab.studies.study import StudyPlan, file_name
from dqnlab.studies.tables import Table, column_names
from dqnlab.studies.trial import Key

POINTS = 30  # on a learning curve


def report_study(runs: Runs, plan: StudyPlan) -> Data:
    seeds, results = runs.complete_seeds, runs.results
    measures = list(
        dict.fromkeys(
            name for key in plan.keys if key in results for name in results[key]["measures"]
        )
    )
    columns = column_names(measures)

    def numbers_of(result: Data) -> list[float]:
        return [result["score"], *(result["measures"].get(name, 0.0) for name in measures)]

    numbers = {  # each policy's [seeds, varied values, reward and measures]
        arm: np.array([[numbers_of(results[Key(arm, s, v)]) for v in plan.values] for s in seeds])
        for arm in plan.arms
    }

    def entries(by_arm: dict[str, np.ndarray]) -> Data:
        score, *others = ({arm: x[:, i] for arm, x in by_arm.items()} for i in range(len(columns)))
        return {"score": score, "measures": dict(zip(measures, others, strict=True))}

    groups = [
        entries({arm: x[:, i] for arm, x in numbers.items()}) for i in range(len(plan.values))
    ]
    verdict = []
    for value, group, found in zip(
        plan.values, groups, differences([x["score"] for x in groups]), strict=True
    ):
        group["differences"] = list(map(_as_data, found))
        verdict += [f"With {plan.varied}={value}:"] if plan.varied else []
        verdict += ["  " * bool(plan.varied) + line for line in in_words(group["score"], found)]
    if lost := sorted(set(plan.seeds) - set(seeds)):
        verdict.append(f"Failed seeds are left out for every policy: {', '.join(map(str, lost))}.")
    low, high = np.percentile([x["scored_episodes"] for x in results.values()], [0, 100]).astype(
        int
    )
    cut_at = min((x["cut_at"] for x in results.values() if x["cut_at"]), default=None)
    verdict += [f"Some episodes were cut off at {cut_at:,} steps."] if cut_at else []
    if (
        cut_at
        and plan.varied != "time_limit"
        and any(x["longest"] > cut_at for x in results.values())
    ):
        verdict = [
            f"There is no verdict. Some policies can play for ever, and were cut off at {cut_at:,} "
            "steps, while others played longer. Start a new study with a --time-limit."
        ]
    if not all(x.get("repeats", True) for x in results.values()):
        verdict.append(
            "One seed did not give the same episode twice. If the problem has random numbers that "
            "--seed cannot reach, it does not repeat, and the pairing cancels no luck."
        )
    summary = {
        "format": archive.FORMAT,
        "seeds": seeds,
        **(
            entries({arm: x.mean(axis=1) for arm, x in numbers.items()})
            if plan.varied
            else groups[0]
        ),
        "verdict": "\n".join(verdict),
        "method": method(plan, seeds, f"{low}" + f" to {high}" * bool(high > low), cut_at),
        "failed": runs.failures,
    }
    if plan.varied:
        each = [{"value": value, **group} for value, group in zip(plan.values, groups, strict=True)]
        summary["vary"] = {"name": plan.varied, "results": each}

    varied = [plan.varied] if plan.varied else []
    table = Table([*varied, "policy"], columns, [
        ([*[str(value)] * len(varied), arm], [interval(x) for x in numbers[arm][:, i].T])
        for i, value in enumerate(plan.values) for arm in plan.arms
    ])  # fmt: skip
    table.save(runs.path)
    rows: list[list[object]] = [["seed", *varied, "policy", *columns, "error"]]
    for key in plan.keys:
        found_numbers = numbers_of(results[key]) if key in results else [""] * len(columns)
        rows.append(
            [
                key.seed,
                *[key.value] * len(varied),
                key.arm,
                *found_numbers,
                runs.failed.get(key, ""),
            ]
        )
    spreadsheets.write(runs.path / "seeds.csv", rows)
    archive.write_bytes(runs.path / "method.txt", f"{summary['method']}\n".encode())
    pictures = _pictures(runs, plan, numbers, columns)
    for name, draw in pictures.items():
        for ending in ("png", "pdf"):
            figures.save(draw, runs.path / f"{name}.{ending}", dpi=300)
    archive.write_json(runs.path / folder.SUMMARY, summary)

    print(
        f"\nMeans over {len(seeds)} seeds, with 95% intervals:\n\n{table}\n\n{summary['verdict']}\n"
    )
    names = ", ".join(f"{name}.png" for name in pictures)
    print(f"In {runs.path}: table.csv, table.md, table.tex, method.txt, {names}", flush=True)
    if runs.settings.show:
        figures.show(list(pictures.values())[:4])
    return archive.read_json(runs.path / folder.SUMMARY)


def _as_data(difference: Difference) -> Data:
    return {**vars(difference), "gap": difference.gap._asdict(), "clear": difference.clear}


def _pictures(
    runs: Runs, plan: StudyPlan, numbers: dict[str, np.ndarray], columns: list[str]
) -> dict[str, Drawing]:
    pictures: dict[str, Drawing] = {}
    for i, column in enumerate(columns if plan.varied else ()):
        arms, baselines = (
            {x: numbers[x][:, :, i] for x in names} for names in (plan.agents, plan.baselines)
        )
        name = file_name(f"vary-{column[:60]}")
        name += f"-{i}" * (name.casefold() in map(str.casefold, pictures))
        pictures[name] = partial(
            draw_against, name=str(plan.varied).removeprefix("env."),
            values=list(map(str, plan.values)),
            arms=arms, baselines=baselines, label=f"{column} of an episode",
        )  # fmt: skip

    for i, value in enumerate(plan.values):
        found = {
            arm: [runs.results[Key(arm, s, value)] for s in runs.complete_seeds]
            for arm in plan.agents
        }
        # Tests are fairer to compare with a baseline, but long episodes leave too few of them.
        tested = all(len(run["tests"]["step"]) >= 5 for each in found.values() for run in each)
        steps = {arm: np.linspace(0, plan.cells[arm, value].steps, POINTS + 1)[1:] for arm in found}
        curves = {
            arm: np.array(
                [
                    _curve(steps[arm], *run["tests" if tested else "episodes"].values())
                    for run in each
                ]
            )
            for arm, each in found.items()
        }
        name = file_name(f"learning-{plan.varied}={value}") if plan.varied else "learning"
        pictures[name] = partial(
            draw_learning, steps=steps, arms=curves,
            baselines={x: numbers[x][:, i, 0].mean() for x in plan.baselines},
            label="reward of a test episode" if tested else "reward of a training episode",
        )  # fmt: skip
    return pictures


def _curve(ends: np.ndarray, steps: np.ndarray, rewards: np.ndarray) -> np.ndarray:
    """The mean reward in each stretch of steps. A test may be only an episode or two, so each
    stretch is averaged with its neighbours. One with no reward takes theirs."""
    stretch = np.minimum(np.maximum(np.ceil(steps / ends[0] - 0.25) - 1, 0), len(ends) - 1)
    filled = np.unique(stretch).astype(int)
    means = [rewards[stretch == i].mean() for i in filled]
    if not means:
        return np.full(len(ends), np.nan)
    return uniform_filter1d(np.interp(ends, ends[filled], means), 3, mode="nearest")
