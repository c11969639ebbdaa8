"""Does `double_q` cut overestimation? Train both ways on paired seeds, and measure.

Bias is the agent's max Q, minus the discounted return that its own greedy policy really earns.
The two runs of a seed start from the same weights and draw the same random numbers, so what
differs between them is the rule. That is the line with `picker` in RL_brain.py.

    python double_dqn.py                                  Pendulum, 10 seeds
    python double_dqn.py --task maze --reward-noise 1
    python double_dqn.py --vary actions 3 11 41           bias against a setting
    python double_dqn.py --compare n_step 1 3             another switch than double_q
"""

from collections.abc import Sequence

import numpy as np

from dqnlab.archive import Data
from dqnlab.commands.lessons import lesson_for_task
from dqnlab.commands.sweeps import run_sweep
from dqnlab.studies import textbook
from dqnlab.studies.comparison import ComparisonSettings as Settings
from dqnlab.studies.comparison import plan_comparison
from dqnlab.studies.plan import Plan
from dqnlab.studies.report import report
from dqnlab.studies.runs import Runs
from dqnlab.studies.trial import Key


def compare(settings: Settings, plan: Plan | None = None) -> Data:
    """Run the comparison, save its files and return its summary."""
    if settings.task in textbook.CASES:  # these need no agent
        return textbook.run_case(settings)
    plan = plan or plan_comparison(settings, lesson_for_task(settings.task))
    off, on = plan.arms  # "natural" and "double", unless --compare names another switch
    values = plan.values  # [None], unless --vary repeats it all for some values of a setting

    with Runs("double", settings, plan) as runs:
        # 1. For each seed, train once with the switch off and once with it on.
        both_ways = [
            Key(arm, seed, value) for seed in plan.seeds for value in values for arm in (off, on)
        ]
        results = runs.train(both_ways)

        # 2. A run's bias is its Q minus what it really earned, over the second half of the updates.
        #    Before that, most of the gap is the error of an untrained net, which no rule causes.
        for key, run in results.items():
            late = run["step"] > plan.cells[key.arm, key.value].halfway
            run["bias"] = np.mean((run["q"] - run["true_value"])[late])
            run["earned"] = np.mean(run["true_value"][late])  # the report shows this too

        # 3. Take the difference within each pair. The luck that the two runs share cancels out.
        def difference(seed: int, value: str | None) -> float:
            return results[Key(off, seed, value)]["bias"] - results[Key(on, seed, value)]["bias"]

        differences = [
            [difference(seed, value) for seed in runs.complete_seeds] for value in values
        ]
        return report(settings, runs, np.array(differences))


def main(argv: Sequence[str] | None = None) -> None:
    run_sweep(Settings, compare, argv)


if __name__ == "__main__":
    main()
