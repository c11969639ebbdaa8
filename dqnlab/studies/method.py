"""A study's method, as a paragraph to paste into a paper."""

from pathlib import Path

import dqnlab
from dqnlab.envs.loading import split
from dqnlab.records import folder
from dqnlab.settings.lessons import Values
from dqnlab.studies.study import StudyPlan

UNSAID = (
    *("env", "env_args", "seed", "out", "show", "explain", "preset", "n_features"),
    *("check_every", "checkpoint_every"),
)


def method(plan: StudyPlan, seeds: list[int], episodes: str, cut_at: int | None) -> str:
    cells = {arm: vars(plan.cells[arm, plan.values[0]]) for arm in plan.agents}
    first = next(iter(cells.values()))
    every = [vars(x) for (arm, _), x in plan.cells.items() if arm in cells]
    names = [name for name in first if name not in UNSAID]
    shared = [name for name in names if all(x[name] == first[name] for x in every)]
    file, name = split(first["env"])
    arguments = [x for x in first["env_args"] if all(x in y["env_args"] for y in every)]
    problem = f"{name} of {Path(file).name}" if file else name
    sentences = [
        f"We trained deep Q-networks (Mnih et al. 2015) on {problem}"
        + (f" with {', '.join(arguments)}" if arguments else "")
        + f", using dqnlab {dqnlab.__version__} and TensorFlow "
        + folder.versions().get("tensorflow", "")
        + ".",
        "Observations and rewards were scaled from a short stretch of random play.",
        f"All agents shared these settings: {_listed({name: first[name] for name in shared})}.",
    ]
    for arm, own in cells.items():
        by_value = [vars(plan.cells[arm, value]) for value in plan.values]
        differing = {
            x: own[x] for x in names if x not in shared and all(y[x] == own[x] for y in by_value)
        }
        sentences += [f"{arm} had {_listed(differing)}."] if differing else []
    if plan.varied:
        sentences.append(
            f"Everything was repeated with {plan.varied} at {', '.join(map(str, plan.values))}."
        )
        following = [x for x in names if x != plan.varied and len({y[x] for y in by_value}) > 1]
        sentences += [f"These followed it: {', '.join(following)}."] if following else []
    cut = f", cut off at {cut_at:,} steps" if cut_at else ""
    sentences += [
        f"Each policy ran on {len(seeds)} seeds ({', '.join(map(str, seeds))}), "
        "which all policies shared.",
        "The last agent of a run was kept, unless the best-tested one beat it on new episodes.",
        f"A run's score is its mean total reward over {episodes} further episodes{cut}, "
        "with no exploration.",
        f"The baselines ({', '.join(plan.baselines)}) played episodes from the same seeds.",
        "Intervals are Student's 95% intervals over seeds. Differences were tested with two-sided "
        "paired t-tests, under Holm's correction for all pairs at the 5% level.",
    ]
    return " ".join(sentences)


def _listed(values: Values) -> str:
    def rounded(value: object) -> object:
        if isinstance(value, tuple):
            return tuple(map(rounded, value))
        return float(f"{value:.4g}") if isinstance(value, float) else value

    return ", ".join(
        f"{name}={rounded(value)}" for name, value in values.items() if value is not None
    )
