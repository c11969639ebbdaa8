"""Steps a second, in rounds that take turns with the peer."""

import os
import subprocess
import time
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import floors
import gymnasium as gym
import numpy as np
from common import PEER, peer, peer_python, spread, stopwatch

import run_pong
from dqnlab.agent.session import Session
from dqnlab.envs.atari import Games
from dqnlab.log import Log
from RL_brain import DeepQNetwork

THREADS = sorted({1, 2, os.cpu_count() or 1})


def small_agent(**keywords: Any) -> DeepQNetwork:
    usual = dict(replace_target_iter=100, memory_size=10_000, hidden=(64, 64), optimizer="adam")
    return DeepQNetwork(2, 4, 1e-3, 0.99, seed=0, **{**usual, **keywords})


def bare_loop(agent: DeepQNetwork, env: gym.Env[Any, Any], steps: int, fill: int = 0) -> float:
    """Seconds for the plain act, store and learn loop, with nothing logged."""
    observation, began = env.reset(seed=0)[0], time.perf_counter()
    for step in range(steps):
        action = agent.choose_action(observation)
        observation_, reward, terminated, truncated, _ = env.step(action)
        agent.store_transition(observation, action, reward, observation_, terminated, truncated)
        if step >= fill:
            agent.learn()
        observation = env.reset()[0] if terminated or truncated else observation_
    return time.perf_counter() - began


def against_peer(name: str, ours: Callable[[], float], rounds: int) -> dict[str, str]:
    speeds = np.array(
        [[ours(), *(peer(f"{name}_speed", n) for n in THREADS)] for _ in range(rounds)]
    )
    best = np.median(speeds[:, 1:], axis=0).argmax()
    mine, theirs = speeds[:, 0], speeds[:, 1 + best]
    return {
        name: f"{spread(mine, ',.0f')} | {spread(theirs, ',.0f')}, threads: {THREADS[best]} "
        f"| **{spread(mine / theirs, '.2f')}**"
    }


def small_net(_: Path) -> dict[str, str]:
    def warm_speed(steps: int = 10_000) -> float:
        agent, env = small_agent(), gym.make("CartPole-v1")
        bare_loop(agent, env, 300, fill=100)
        return steps / bare_loop(agent, env, steps)

    figures = against_peer("small_net", warm_speed, rounds=5)
    jax = partial(subprocess.check_output, [peer_python(), PEER / "bare_jax.py"])
    ours, theirs = np.transpose([(warm_speed(), float(jax())) for _ in range(5)])
    ratio = spread(ours / theirs, ".2f")
    figures["jax"] = f"{spread(ours, ',.0f')} | {spread(theirs, ',.0f')} | **{ratio}**"
    agent, env, steps = small_agent(), gym.make("CartPole-v1"), 10_000
    bare_loop(agent, env, 300)
    calls = {name: (DeepQNetwork, name) for name in ("choose_action", "store_transition", "learn")}
    with stopwatch(**calls, env=(type(env), "step"), run=(Session, "run")) as spent:
        whole = bare_loop(agent, env, steps) * 1e6 / steps
    each = {name: seconds * 1e6 / steps for name, seconds in spent.items()}
    floor = floors.arithmetic_seconds(agent).sum() * 1e6 + each["env"]
    figures["small_net_time"] = (
        f"Of {whole:.0f} µs a step, `learn` takes {each['learn']:.0f}, `choose_action` "
        f"{each['choose_action']:.0f}, the environment {each['env']:.0f} and `store_transition` "
        f"{each['store_transition']:.0f}. The two session calls are {each['run']:.0f} of it. The "
        f"floor, the environment and the arithmetic, is {floor:.0f} µs."
    )
    return figures


def book(_: Path) -> dict[str, str]:
    agents = []

    def warm_speed() -> float:
        changes = dict(steps=400, learn_after=100, check_every=1_000, exploration=((0, 0.02),))
        log = Log(settings := run_pong.Settings(preset="book", **changes))
        agents[:] = [run_pong.train(settings, log)]
        return float(1 / np.mean(1 / log.curves["learning"]["speed"][2:]))

    figures = against_peer("book", warm_speed, rounds=3)
    with stopwatch(learn=(DeepQNetwork, "learn"), wait=(Games, "receive")) as spent:
        whole = 1e3 / warm_speed()
    learn = spent["learn"] * 1e3 / agents[0].learn_step_counter
    floor = floors.arithmetic_seconds(agents[0], os.cpu_count() or 1).sum() * 1e3
    figures["book_time"] = (
        f"Of {whole:.1f} ms a step, `learn` takes {learn:.1f}. The arithmetic alone would take "
        f"{floor:.1f} ms, and the emulator alone {1e3 / floors.bare_speed():.1f}."
    )
    return figures


def large_memory(_: Path) -> dict[str, str]:
    """Both memories are full: the large one holds a hundred copies of the small one's rows."""
    figures, drawing = {}, []
    for kind in ("uniform", "prioritized"):
        small, large = agents = [
            small_agent(memory_size=size, prioritized=kind == "prioritized")
            for size in (10_000, 1_000_000)
        ]
        bare_loop(small, gym.make("CartPole-v1"), 10_000, fill=9_000)
        state = small.get_state(memory=True)
        memory = state["memory"]
        memory.update(rows=np.tile(memory["rows"], 100), written=1_000_000, episodes=[])
        if memory["priorities"]:
            memory["priorities"]["leaves"] = np.tile(memory["priorities"]["leaves"], 100)
        large.set_state(state)
        micros = np.array(
            [[timeit.timeit(x.learn, number=1_000) * 1e3 for x in agents] for _ in range(9)]
        )
        figures[f"memory_{kind}"] = (
            f"{spread(micros[:, 1], '.0f')} µs | {spread(micros[:, 0], '.0f')} µs with 10,000 "
            f"| **{spread(micros[:, 1] / micros[:, 0], '.2f')}**"
        )
        for agent in agents:
            owner = type(agent.memory)
            with stopwatch(draw=(owner, "sample"), rank=(owner, "reprioritize")) as spent:
                timeit.timeit(agent.learn, number=2_000)
            drawing.append(spent.total() * 1e6 / 2_000)
    figures["memory_time"] = (
        "Drawing the batch takes {:.0f} µs from the small memory and {:.0f} from the large. With "
        "priorities to draw by and to set, it takes {:.0f} and {:.0f}."
    ).format(*drawing)
    return figures
