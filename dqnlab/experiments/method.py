"""A study's method, as a paragraph to paste into a paper."""

from pathlib import Path

import dqnlab
from dqnlab.envs.loading import split
from dqnlab.experiments.plan import Cell, Plan
from dqnlab.experiments.verdicts import THE_TEST
from dqnlab.run import folder
from dqnlab.settings.lessons import Values
from dqnlab.settings.valid import Role


def method(plan: Plan, seeds: list[int], episodes: list[int], cut_at: int | None) -> str:
    """`episodes` has the number that each run was scored on."""
    cells = {arm: [vars(plan.cells[Cell(arm, x)]) for x in plan.values] for arm in plan.agents}
    every = [settings for by_value in cells.values() for settings in by_value]
    first, said_apart = every[0], ("env", "env_args", "seed", "preset")
    names = [x for x in first if Role.of(x).affects_learning and x not in said_apart]
    shared = [name for name in names if all(x[name] == first[name] for x in every)]
    file, name = split(first["env"])
    problem = f"{name} of {Path(file).name}" if file else name
    if arguments := [x for x in first["env_args"] if all(x in y["env_args"] for y in every)]:
        problem += f" with {', '.join(arguments)}"

    sentences = [
        f"We trained deep Q-networks (Mnih et al. 2015) on {problem}, using dqnlab "
        f"{dqnlab.__version__} and TensorFlow {folder.versions().get('tensorflow', '')}.",
        "Observations and rewards were scaled from a short stretch of random play.",
        f"All agents shared these settings: {_listed({name: first[name] for name in shared})}.",
    ]
    for arm, by_value in cells.items():
        steady = [x for x in names if len({settings[x] for settings in by_value}) == 1]
        if own := {x: by_value[0][x] for x in steady if x not in shared}:
            sentences.append(f"{arm} had {_listed(own)}.")
    if plan.varied:
        sentences.append(
            f"Everything was repeated with {plan.varied} at {', '.join(map(str, plan.values))}."
        )
        if following := [x for x in names if x not in (*steady, plan.varied)]:
            sentences.append(f"These followed it: {', '.join(following)}.")
    count = " to ".join(map(str, sorted({min(episodes), max(episodes)})))
    cut = f", cut off at {cut_at:,} steps" if cut_at else ""
    sentences += [
        f"Each policy ran on {len(seeds)} seeds ({', '.join(map(str, seeds))}), "
        "which all policies shared.",
        "The last agent of a run was kept, unless the best-tested one beat it on new episodes.",
        f"A run's score is its mean total reward over {count} further episodes{cut}, "
        "with no exploration.",
        f"On each seed, the agents and the baselines ({', '.join(plan.baselines)}) played the same "
        "episodes, each on a new instance of the problem.",
        "Intervals are Student's 95% intervals over seeds.",
        f"Differences were tested with {THE_TEST}.",
        "Holm's correction was applied over all pairs, at the 5% level.",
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
