"""Taking a checkpoint, going on from one, and what a user may have changed in between."""

from collections.abc import Collection

from dqnlab.errors import InputError
from dqnlab.log import Best, Log
from dqnlab.records import Checkpoint
from dqnlab.run.sources import changed_since
from dqnlab.settings import valid
from dqnlab.settings.keywords import NAMES
from dqnlab.settings.lessons import RunSettings
from dqnlab.settings.valid import Role, Values


def take(log: Log, made_by: str) -> Checkpoint:
    """All that the loop needs to go on, if it is between two turns."""
    return {
        "agent": log.agent.get_state(memory=True),
        "env": log.env.get_state() if log.env else None,
        "judge": log.judge.get_state(),
        "task": log.judge.fingerprint(),
        "made_by": made_by,
        "settings": {**vars(log.settings), "out": None},
        "tables": {name: table.columns for name, table in log.curves.tables.items()},
        "measures": log.curves.measures,
        "log": {
            "steps_done": log.steps_done,
            "over": log.over,
            "changes": log.changes,
            "best_score": log.best.score,
            "best_step": log.best.step,
            "final_tests": log.best.final_tests,
            "reward_range": log.curves.reward_range,
            "value_range": log.curves.value_range,
        },
        "playing": log.playing,
        "since": log.since,
        "seconds": log.seconds,
    }


def restore(log: Log, saved: Checkpoint, edited: Collection[str]) -> None:
    """The environment and the judge have taken their own parts, as the lesson made them."""
    log.agent.set_state(saved["agent"], edited)
    curves, counts = log.curves, saved["log"]
    curves.restore(saved["tables"], saved["measures"])
    curves.reward_range, curves.value_range = counts["reward_range"], counts["value_range"]
    log.steps_done, log.over, log.changes = counts["steps_done"], counts["over"], counts["changes"]
    log.best = Best(counts["best_score"], counts["best_step"], counts["final_tests"])
    if log.env and log.env.restored:
        log.playing = saved["playing"]
    log.since = saved["since"]
    log.began -= saved["seconds"]


def find_edits(settings: RunSettings, saved: Checkpoint) -> dict[str, str]:
    """Each changed setting, with the change in words. One that a run cannot take is refused."""
    edits = {}
    for name, old in changed_since(settings, saved["settings"]).items():
        change = f"{name} changed from {old!r} to {vars(settings)[name]!r}"
        if Role.of(name) is Role.FIXED:
            raise InputError(
                f"In settings.json, {change}, but a run cannot change that once it has begun. Put "
                "the old value back, or start a new run."
            )
        if name != "steps":  # the summary has that
            edits[name] = change
    return edits


def adopt_what_is_set_by_hand(log: Log) -> Values:
    """The settings that the agent does not follow, because its script or class gave it other
    values. From now on, the run has those."""
    settings, agent = log.settings, log.agent
    asked, held = settings.for_agent(), agent.present_keywords()
    for name in held.keys() & vars(settings).keys() - {*asked, *NAMES}:
        if valid.plain(held[name]) != vars(settings)[name] and not vars(settings).get("agent"):
            raise InputError(
                f"{name} is a setting, and a keyword of {type(agent).__name__}, but the script "
                f"does not pass it on. Add {name}=settings.{name} where it makes RL."
            )
    found = {x: valid.plain(held[x]) for x in asked if x != "seed" and held[x] != asked[x]}
    if found:
        log.settings = settings.changed(**found)
        log.judge.follow(log.settings)
    return found
