"""Check dqnlab on your GPU, in a few minutes. Please paste what it prints into a report.

    uv run --extra gpu benchmarks/gpu.py

It also runs with no GPU, and then shows only the CPU's side.
"""

import platform
import subprocess
from unittest import mock

import numpy as np

import run_pong
from dqnlab.agent import tf1
from dqnlab.agent.tf1 import tf
from dqnlab.cli.running import as_a_command
from dqnlab.log import Log
from dqnlab.run.folder import versions
from RL_brain import DeepQNetwork


def trained_on(place: str) -> DeepQNetwork:
    """The Nature net after 20 updates on the same random frames."""
    with mock.patch.object(tf1, "best_device", lambda images: place):
        agent = DeepQNetwork(6, (4, 84, 84), 0.01, hidden=(512,), optimizer="sgd", seed=0)
    rng = np.random.default_rng(0)
    for _ in range(50):
        s, s_ = rng.integers(256, size=(2, 4, 84, 84), dtype=np.uint8)
        agent.store_transition(s, rng.integers(6), rng.normal(), s_, terminated=True)
    for _ in range(20):
        agent.learn()
    return agent


def placement(agent: DeepQNetwork) -> str:
    """Where TensorFlow really ran a forward pass. Soft placement would hide a fall to the CPU."""
    trace, frames = tf.RunMetadata(), np.zeros((1, 4, 84, 84), np.uint8)
    options = tf.RunOptions(output_partition_graphs=True)
    agent.sess.run(agent.q_eval, {agent.s: frames}, options, trace)
    nodes = [node for graph in trace.partition_graphs for node in graph.node]
    heavy = [node for node in nodes if "Conv2D" in node.op or "MatMul" in node.op]
    return f"{len(heavy)} conv and dense ops, on {', '.join(sorted({x.device for x in heavy}))}"


def pong_speed(preset: str, steps: int, place: str) -> float:
    settings = run_pong.Settings(preset=preset, steps=steps, learn_after=100, check_every=2 * steps)
    with mock.patch.object(tf1, "best_device", lambda images: place):
        run_pong.train(settings, log := Log(settings))
    return float(np.median(log.curves["learning"]["speed"][1:]))


if __name__ == "__main__":
    with as_a_command():
        cpu = trained_on(tf1.CPU)
        places = dict.fromkeys([tf1.CPU, tf1.best_device(images=True)])
        print(platform.platform(), versions())
        print("Devices:", ", ".join(map(tf1.describe_device, places)))
        print("Placement on the CPU:", placement(cpu))
        if tf1.GPU in places:
            gpu = trained_on(tf1.GPU)
            print("Placement on the GPU:", placement(gpu))
            frames = np.random.default_rng(1).integers(256, size=(8, 4, 84, 84), dtype=np.uint8)
            ours, theirs = gpu.q_values(frames), cpu.q_values(frames)
            gap = np.abs(ours - theirs).max() / np.abs(theirs).max()
            print(f"Agreement: after 20 updates, Q differs from the CPU's by {gap:.1e} of its size")
            peak = tf.config.experimental.get_memory_info("GPU:0")["peak"] / 2**20
            print(
                f"Memory: tensors peaked at {peak:,.0f} MiB. Used and total, by the driver:",
                flush=True,
            )
            subprocess.run(["nvidia-smi", "--query-gpu=memory.used,memory.total", "--format=csv"])
        for preset, steps in (("default", 20_000), ("book", 600)):
            for place in places:
                speed = pong_speed(preset, steps, place)
                print(f"Pong, {preset}, {tf1.describe_device(place)}: {speed:,.0f} steps a second")
