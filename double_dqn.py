"""Does `double_q` cut overestimation? Train both ways on paired seeds, and measure.

Bias is the agent's max Q at some probe states, minus the discounted return that its own greedy
policy really earns from them, averaged over training. The two arms of a seed start from the same
weights and draw the same random numbers, so what differs between them is the rule.

    python double_dqn.py                                  Pendulum, 10 seeds
    python double_dqn.py --task maze --reward-noise 1
    python double_dqn.py --vary actions 3 11 41           bias against a setting
    python double_dqn.py --compare n_step 1 3             another switch than double_q
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import tyro
from tyro.conf import Suppress, arg

import run_cartpole
import run_frozenlake
import run_gym
import run_maze
import run_pendulum
import run_pong
from dqnlab import keywords, textbook
from dqnlab.cli import plain_errors
from dqnlab.comparison import Comparison
from dqnlab.plan import Task, plan_trials

# Each task is a lesson. Both arms must train equally long, so nothing stops when it is solved.
TASKS = {
    "pendulum": Task(run_pendulum),
    "maze": Task(run_maze),
    "frozenlake": Task(run_frozenlake, dict(steps=60_000), fixed=dict(test_episodes=0)),
    "cartpole": Task(run_cartpole, dict(steps=15_000), fixed=dict(test_every=None)),
    "pong": Task(run_pong, dict(steps=200_000), dict(stop=False), seeds=3, slow=True),
}
ANY_OTHER = Task(run_gym, dict(steps=30_000), fixed=dict(test_every=None))


@dataclass(kw_only=True)
class Settings:
    """Compare double_q off and on over paired seeds. Any other flag of the task's lesson, such as
    --learning-rate, may be given too, and holds for both arms."""

    task: str = "pendulum"
    """pendulum, maze, cartpole, frozenlake, pong, max-of-noise, maximization-bias, a Gymnasium
    id, or FILE.py:CLASS."""
    seeds: int | None = None
    """The number of paired seeds. By default 10, and 3 for Pong."""
    seed: int = 0
    """The first seed."""
    jobs: int | None = None
    """Runs at a time; by default one for each core. With 1, breakpoints fire."""
    cluster: str | None = None
    """The address of a Dask scheduler to run on."""
    compare: tuple[str, ...] = ("double_q",)
    """NAME of a switch, or NAME and two values: what differs between the arms."""
    vary: tuple[str, ...] = ()
    """NAME and some values: repeat the comparison for each, and draw bias against them."""
    preset: str | None = None
    """One of the lesson's presets."""
    steps: int | None = None
    """Steps in each run."""
    reward_noise: float | None = None
    """The standard deviation of noise added to the rewards."""
    actions: int | None = None
    """The number of actions, for pendulum and the two textbook cases."""
    reward_decay: Annotated[float | None, arg(aliases=["--discount"])] = None
    """The discount, gamma."""
    replace_target_iter: Annotated[int | None, arg(aliases=["--replace-interval"])] = None
    """Updates between replaces of the target net."""
    layout: str | None = None
    """For the maze: a maze file, or one of cliff, lake, pits, rooms."""
    slip: float | None = None
    """For the maze: the chance that a move slips sideways."""
    out: Path | None = None
    """The folder for the results. By default, a new one under runs/."""
    show: bool = True
    """Open the picture, where there is a display."""
    explain: bool = False
    """Step through the first run's updates in the terminal."""
    lesson_flags: Suppress[tuple[str, ...]] = ()

    def __post_init__(self) -> None:
        count = keywords.optional(keywords.COUNT)
        keywords.require(vars(self), {"seeds": count, "jobs": count, "seed": keywords.WHOLE})


def compare(settings: Settings, resume: bool = False) -> dict[str, Any]:
    """Run the comparison, save its files and return its summary."""
    if settings.task in textbook.CASES:
        return textbook.run_case(settings)
    task = TASKS.get(settings.task, ANY_OTHER)
    plan = plan_trials(settings, task)  # one trial for each seed of each arm
    with Comparison(settings, plan, resume) as comparison:
        comparison.run_trials()  # each is a call of the lesson's own train()
        return comparison.report()


def main(argv: Sequence[str] | None = None) -> None:
    with plain_errors():
        settings, other_flags = tyro.cli(Settings, args=argv, return_unknown_args=True)
        settings.lesson_flags = tuple(other_flags)
        if compare(settings).get("failed"):
            raise SystemExit(1)


if __name__ == "__main__":
    main()
