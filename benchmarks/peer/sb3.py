"""Stable-Baselines3's side of each benchmark. It runs in the peer's own environment.

    python sb3.py TASK THREADS [ARGUMENT...]

The arguments are JSON, and so is the last line printed.
"""

import contextlib
import copy
import importlib.metadata
import json
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3 import DQN
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

# hyperparams/dqn.yml of RL Baselines3 Zoo, for CartPole-v1 and 50,000 steps.
ZOO = dict(
    learning_rate=2.3e-3, batch_size=64, buffer_size=100_000, learning_starts=1_000, gamma=0.99,
    target_update_interval=10, train_freq=256, gradient_steps=128, exploration_fraction=0.16,
    exploration_final_eps=0.04, policy_kwargs=dict(net_arch=[256, 256]), device="cpu",
)  # fmt: skip


def steps_a_second(model: DQN, warm_up: int, steps: int) -> float:
    model.learn(warm_up)
    began, before = time.perf_counter(), model.num_timesteps
    model.learn(steps, reset_num_timesteps=False)
    return (model.num_timesteps - before) / (time.perf_counter() - began)


def versions() -> dict[str, str]:
    peers = ("stable-baselines3", "torch", "jax")
    return {name: importlib.metadata.version(name) for name in peers}


def small_net_speed() -> float:
    model = DQN(
        "MlpPolicy", "CartPole-v1", 1e-3, 10_000, learning_starts=100, train_freq=1, seed=0,
        target_update_interval=100, exploration_initial_eps=0.1, exploration_final_eps=0.1,
        policy_kwargs=dict(net_arch=[64, 64]), device="cpu",
    )  # fmt: skip
    return steps_a_second(model, 300, 2_000)


def book_speed() -> float:
    import ale_py
    from stable_baselines3.common.env_util import make_atari_env
    from stable_baselines3.common.vec_env import VecFrameStack

    ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)
    env = VecFrameStack(make_atari_env("PongNoFrameskip-v4", seed=0), 4)
    model = DQN(
        "CnnPolicy", env, 1e-4, 10_000, learning_starts=100, train_freq=1, seed=0, device="cpu",
        target_update_interval=1_000, exploration_initial_eps=0.02, exploration_final_eps=0.02,
    )  # fmt: skip
    return steps_a_second(model, 120, 200)


def zoo_speed() -> float:
    return steps_a_second(DQN("MlpPolicy", "CartPole-v1", seed=0, **ZOO), 1_280, 2_048)


def greedy_score(model: DQN, seed: int) -> float:
    """100 episodes on Gymnasium's array version of CartPole, just as our own tests play them."""
    poles = gym.make_vec("CartPole-v1", 100, "vector_entry_point")
    observation, standing, total = poles.reset(seed=seed)[0], np.ones(100, bool), 0
    while standing.any():
        with torch.no_grad():
            action = model.q_net(torch.from_numpy(observation)).argmax(dim=1).numpy()
        observation, _, fell, timed_out, _ = poles.step(action)
        total += standing.sum()
        standing &= ~(fell | timed_out)
    return float(total / 100)


def solve_cartpole(seed: int, stop_above: float) -> dict[str, Any]:
    """Test after each burst of updates, stop at a pass, then save and score the best agent."""
    model, best = DQN("MlpPolicy", "CartPole-v1", seed=seed, **ZOO), {"score": 0.0}

    def go_on(*_: object) -> bool:
        if model.num_timesteps % ZOO["train_freq"] == 1 and model.num_timesteps > 1_000:
            score = greedy_score(model, 1_000 + seed)
            if score > best["score"]:
                best.update(score=score, weights=copy.deepcopy(model.policy.state_dict()))
        return best["score"] <= stop_above

    model.learn(50_000, go_on)
    model.policy.load_state_dict(best["weights"])
    with tempfile.TemporaryDirectory() as folder:
        model.save(f"{folder}/agent")
    return {"steps": model.num_timesteps, "score": greedy_score(model, 2_000 + seed)}


def share(name: str, normalize: bool) -> float:
    """The share of the optimum after as many steps as ours, with every setting at its default."""
    sys.path.append(str(Path(__file__).parent.parent / "problems"))
    from solvable import problem

    env = DummyVecEnv([lambda: _WithoutMasks(problem(name))])
    env = VecNormalize(env) if normalize else env
    model = DQN("MlpPolicy", env, seed=0, device="cpu").learn(150_000)

    def q_values(observations: np.ndarray) -> np.ndarray:
        seen = env.normalize_obs(observations) if normalize else observations
        return model.q_net(torch.as_tensor(seen, dtype=torch.float32)).detach().numpy()

    return problem(name).share(q_values)


class _WithoutMasks(gym.ActionWrapper):
    """Its DQN takes no mask, so an illegal action becomes the nearest legal one."""

    def action(self, action: int) -> int:
        legal = np.flatnonzero(self.env.legal(self.env.state) or np.ones(self.env.n_actions))
        return legal[np.abs(legal - action).argmin()]


def study_run(name: str, ours: dict[str, Any]) -> float:
    """Seconds for as many steps and updates as a run of a study, with the same nets and batch."""
    sys.path.append(str(Path(__file__).parent.parent / "problems"))
    from solvable import problem

    began = time.monotonic()
    DQN(
        "MlpPolicy", problem(name), learning_starts=ours["learn_after"], device="cpu", seed=0,
        batch_size=ours["batch_size"], train_freq=ours["learn_every"],
        policy_kwargs=dict(net_arch=ours["hidden"]),
    ).learn(ours["steps"])  # fmt: skip
    return time.monotonic() - began


def sit_exam(bsuite_id: str, ours: dict[str, Any]) -> list[dict[str, float]]:
    """With our settings, wherever it has the like."""
    sys.path.append(str(Path(__file__).parent.parent))
    from exam_env import Exam, Finished

    steps, every, rows = ours["steps"], ours["learn_every"], []
    updates, factors = zip(*ours["lr_schedule"], strict=True)

    def rate(remaining: float) -> float:
        factor = np.interp((1 - remaining) * steps / every, updates, factors)
        return ours["learning_rate"] * float(factor)

    ramp = ours["learn_after"] + every * ours["e_greedy"] / ours["e_greedy_increment"]
    model = DQN(
        "MlpPolicy", Exam(bsuite_id, rows), rate, ours["memory_size"], ours["learn_after"],
        ours["batch_size"], gamma=ours["reward_decay"], train_freq=every, n_steps=ours["n_step"],
        target_update_interval=every * ours["replace_target_iter"], seed=ours["seed"],
        exploration_fraction=ramp / steps, exploration_final_eps=1 - ours["e_greedy"],
        policy_kwargs=dict(net_arch=ours["hidden"]), device="cpu",
    )  # fmt: skip
    with contextlib.suppress(Finished):
        model.learn(steps)
    return rows


if __name__ == "__main__":
    task, threads, *arguments = sys.argv[1:]
    torch.set_num_threads(int(threads))
    print(json.dumps(globals()[task](*map(json.loads, arguments))))
