"""An agent's whole state as plain data, and as a file."""

import os
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from dqnlab import archive
from dqnlab.errors import DivergedError, InputError
from dqnlab.folder import SETTINGS
from dqnlab.memory import Episode, Memory
from dqnlab.tf1 import tf

AGENT_FILE = "agent.npz"
# What may have changed since the constructor, by learning or by the user's hand.
ATTRIBUTES = (
    *("lr", "gamma", "epsilon", "epsilon_max", "epsilon_increment", "replace_target_iter"),
    *("batch_size", "double_q", "priority_beta", "learn_step_counter"),
)


def get_state(agent: Any, memory: bool) -> dict[str, Any]:
    variables = agent.sess.graph.get_collection(tf.GraphKeys.GLOBAL_VARIABLES)
    values = agent.sess.run({variable.op.name: variable for variable in variables})
    if not all(np.isfinite(value).all() for value in values.values()):
        raise DivergedError("The net's weights are no longer finite, so nothing was saved.")
    return {
        "keywords": agent.keywords,
        "attributes": {name: getattr(agent, name) for name in ATTRIBUTES},
        "variables": {name: np.asarray(value) for name, value in values.items()},
        "rng": agent.rng.bit_generator.state,
        "held": dict(agent._held),
        "cost_his": np.array(agent.cost_his, np.float32),
        "q_his": np.array(agent.q_his, np.float32),
        "memory_counter": agent.memory_counter if memory else 0,
        "memory": _memory_state(agent.memory) if memory else None,
    }


def set_state(agent: Any, state: dict[str, Any]) -> None:
    variables = agent.sess.graph.get_collection(tf.GraphKeys.GLOBAL_VARIABLES)
    agent.sess.run(
        [variable.initializer for variable in variables],
        {v.initializer.inputs[1]: state["variables"][v.op.name] for v in variables},
    )
    for name in ATTRIBUTES:
        setattr(agent, name, state["attributes"][name])
    agent.rng.bit_generator.state = state["rng"]
    agent._held = dict(state.get("held", {}))
    agent.cost_his, agent.q_his = state["cost_his"].tolist(), state["q_his"].tolist()
    agent.memory_counter = state["memory_counter"]
    if state["memory"]:
        _restore_memory(agent.memory, state["memory"])


def save(agent: Any, path: str | os.PathLike[str], memory: bool) -> None:
    file = agent_file(path)
    file.parent.mkdir(parents=True, exist_ok=True)
    archive.write(file, agent.kind, get_state(agent, memory))


def load(cls: Any, path: str | os.PathLike[str]) -> Any:
    file = agent_file(path)
    state = read_agent(path, cls.kind)
    with archive.reading(file), warnings.catch_warnings(action="ignore", category=UserWarning):
        # Naming output_graph here keeps a stranger's file from choosing a place to write to.
        agent = cls(**state["keywords"], output_graph=False)
        set_state(agent, state)
    return agent


def agent_file(path: str | os.PathLike[str]) -> Path:
    return Path(path, AGENT_FILE) if os.path.isdir(path) else Path(path)


def read_agent(path: str | os.PathLike[str], kind: str) -> dict[str, Any]:
    if not agent_file(path).exists() and Path(path, SETTINGS).exists():
        raise InputError(f"The run in {path} has saved no agent. Finish it with `dqnlab resume`.")
    return archive.read(agent_file(path), kind)


def _memory_state(memory: Memory) -> dict[str, Any]:
    filled = min(memory.written, memory.size)
    tree = memory.priorities
    return {
        "rows": memory.rows[:filled],
        "written": memory.written,
        "episodes": [
            [game, np.frombuffer(episode.last, "u1"), episode.growing, episode.stack]
            for game, episode in memory.episodes.items()
        ],
        "priorities": tree and {"leaves": tree.leaves[:filled], "highest": tree.highest},
    }


def _restore_memory(memory: Memory, state: dict[str, Any]) -> None:
    filled = len(state["rows"])
    memory.rows[:filled] = state["rows"]
    memory.written = state["written"]
    memory.episodes = {
        game: Episode(last.tobytes(), list(growing), list(stack))
        for game, last, growing, stack in state["episodes"]
    }
    if memory.priorities:
        memory.priorities.highest = state["priorities"]["highest"]
        for part in np.array_split(np.arange(filled), filled // 10_000 + 1):
            memory.priorities.set(part, state["priorities"]["leaves"][part])
