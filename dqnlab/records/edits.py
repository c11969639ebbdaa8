"""What a user has changed: on the agent in a script, or between a checkpoint and resuming."""

from collections.abc import Collection
from typing import NamedTuple

from dqnlab.agent.interface import Agent
from dqnlab.archive import Data
from dqnlab.envs.loading import split
from dqnlab.errors import InputError
from dqnlab.settings import valid
from dqnlab.settings.keywords import NAMES
from dqnlab.settings.lessons import RunSettings
from dqnlab.settings.valid import Values

UNRECORDED = ("out", "show", "explain", "paused", "render", "cuda", "layout", "n_features")
HOW_LONG = ("steps", "episodes", "stop", "stop_above", "reward", "restart_after")
# After a change to one of these, scores no longer compare with earlier ones.
OF_THE_TASK = ("env", "env_args", "time_limit", "slip", "reward_noise")
OF_LEARNING = (
    *("learning_rate", "lr_schedule", "e_greedy", "e_greedy_increment", "exploration", "hold"),
    *("replace_target_iter", "batch_size", "double_q", "loss", "max_grad_norm", "adam_epsilon"),
    *("priority_beta", "priority_beta_increment", "settle_after", "learn_after", "learn_every"),
    *("check_every", "checkpoint_every", "test_every", "test_episodes", "final_tests", "threads"),
)


class Edits(NamedTuple):
    changes: list[str]  # in words
    task_changed: bool
    names: Collection[str] = ()


def find_edits(settings: RunSettings, checkpoint: Data, fingerprint: str) -> Edits:
    """A change that a trained agent cannot take is refused."""
    # A checkpoint of format 1 has only the agent's keywords. A lesson may have set the others.
    keywords = {**checkpoint["agent"]["keywords"], "n_actions": None}
    before: Data = checkpoint.get("settings", keywords)
    now = vars(settings)
    changed = {
        name: f"{name} changed from {valid.plain(before[name])!r} to {now[name]!r}"
        for name in now
        if name in before and name not in UNRECORDED and valid.plain(before[name]) != now[name]
    }
    if "env" in changed and split(before["env"])[1] == split(now["env"])[1]:
        del changed["env"]  # it has only moved, unless its fingerprint says more
    for name, change in changed.items():
        if name not in (*HOW_LONG, *OF_THE_TASK, *OF_LEARNING):
            raise InputError(
                f"In settings.json, {change}, but a run cannot change that once it has begun. Put "
                "the old value back, or start a new run."
            )
    if checkpoint.get("task", "") != fingerprint:
        changed.setdefault("env", "the environment's file has changed")
    changes = [change for name, change in changed.items() if name not in HOW_LONG]
    return Edits(changes, any(name in OF_THE_TASK for name in changed), changed)


def set_by_hand(settings: RunSettings, agent: Agent) -> Values:
    """The settings that the agent does not follow, because the script gave it other values."""
    asked, held = settings.for_agent(), agent.present_keywords()
    for name in held.keys() & vars(settings).keys() - {*asked, *NAMES}:
        if valid.plain(held[name]) != vars(settings)[name]:
            raise InputError(
                f"{name} is a setting, and a keyword of {type(agent).__name__}, but the script "
                f"does not pass it on. Add {name}=settings.{name} where it makes RL."
            )
    return {x: valid.plain(held[x]) for x in asked if x != "seed" and held[x] != asked[x]}
