"""Conv nets, and the device that they run on."""

from pathlib import Path

import numpy as np
import pytest
from helpers import weights
from tensorflow.python.framework import kernels

from dqnlab.__main__ import main
from dqnlab.agent import tiles
from dqnlab.agent.session import Session
from RL_brain import DeepQNetwork, tf


def test_the_nature_net_has_the_papers_shapes():
    agent = DeepQNetwork(8, (1, 210, 160), conv="nature", hidden=(512,), memory_size=10)
    assert agent.q_values(np.zeros((12, 1, 210, 160), np.uint8)).shape == (12, 8)
    shapes = [w.shape for w in weights(agent)[::2]]
    assert shapes == [(8, 8, 1, 32), (4, 4, 32, 64), (3, 3, 64, 64), (22 * 16 * 64, 512), (512, 8)]


def test_a_conv_agent_reads_a_dots_direction_from_two_frames():
    """Naming the direction earns 1, twice in a row. So Q is 1.9 and 0.9, then 1 and 0."""

    def stack(row, column, direction):
        frames = np.zeros((2, 8, 8), np.uint8)
        frames[0, row, column - direction] = frames[1, row, column] = 255
        return frames

    agent = DeepQNetwork(
        2, (2, 8, 8), 0.002, 0.9, 0.5, 50, 2000, hidden=(32,), optimizer="adam", seed=0
    )
    cases = [
        (row, 3 + (1 if right else 0), 1 if right else -1) for row in range(8) for right in (0, 1)
    ]
    for row, column, direction in cases * 2:
        for a in (0, 1):
            for k in (0, 1):
                s, s_ = (stack(row, column + direction * j, direction) for j in (k, k + 1))
                agent.store_transition(s, a, a == (direction > 0), s_, k == 1)
    for _ in range(800):
        agent.learn()
    right = np.array([[d < 0, d > 0] for _, _, d in cases])
    np.testing.assert_allclose(agent.q_values([stack(*c) for c in cases]), right + 0.9, atol=0.1)
    np.testing.assert_allclose(
        agent.q_values([stack(r, c + d, d) for r, c, d in cases]), right, atol=0.1
    )


def test_the_quick_first_layer_gives_the_plain_ones_values_and_updates(monkeypatch):
    rng, found = np.random.default_rng(0), []
    frames = rng.integers(256, size=(12, 12, 20), dtype=np.uint8)
    shape = dict(conv=((5, 4, 4), (3, 2, 1)), input_mean=frames[-1], input_std=40, seed=0)
    for quick in (True, False):
        agent = DeepQNetwork(2, (3, 12, 20), optimizer="sgd", **shape)
        assert quick == any(op.type == "Bitcast" for op in agent.sess.graph.get_operations())
        for i in range(8):
            agent.store_transition(frames[i : i + 3], i % 2, 1.0, frames[i + 1 : i + 4], False)
        found.append([agent.learn().q_eval, *weights(agent)])
        monkeypatch.setattr(tiles, "suit", lambda keywords: False)
    for quick, plain in zip(*found, strict=True):
        np.testing.assert_allclose(quick, plain, atol=1e-6)


def test_a_lone_image_goes_to_the_net_twice_and_gets_one_answer(monkeypatch):
    agent = DeepQNetwork(3, (2, 8, 8), e_greedy=1.0, seed=0)
    images = np.random.default_rng(0).integers(256, size=(3, 2, 8, 8), dtype=np.uint8)
    q, sizes, run = agent.q_values(images), [], Session.run

    def counting(session, fetches, feed_dict):
        sizes.append(len(feed_dict[agent.s]))
        return run(session, fetches, feed_dict)

    monkeypatch.setattr(Session, "run", counting)
    np.testing.assert_allclose(agent.q_values(images[:1]), q[:1], atol=1e-6)
    assert agent.choose_action(images[1]) == q[1].argmax()
    assert sizes == [2, 2]


def test_layer_norm_centres_and_scales_a_layer_before_its_relu():
    agent, x = DeepQNetwork(2, 3, layer_norm=True, seed=0), np.array([1.0, -20.0, 3.0])
    w1, b1, w2, b2 = weights(agent)
    units = x @ w1 + b1
    expected = np.maximum((units - units.mean()) / units.std(), 0) @ w2 + b2
    np.testing.assert_allclose(agent.q_values([x])[0], expected, atol=1e-5)


def test_a_visible_gpu_gets_the_conv_net_and_not_the_dense_one(monkeypatch):
    monkeypatch.setattr(tf.config, "list_physical_devices", lambda kind: ["a GPU"])
    dense, conv = (
        DeepQNetwork(2, 4),
        DeepQNetwork(
            2,
            (4, 36, 36),
            optimizer="adam",
            dueling=True,
            conv=((8, 4, 4), (8, 3, 2)),
            layer_norm=True,
        ),
    )
    assert dense.q_eval.device == "/device:CPU:0" and dense.sess._config.device_count["GPU"] == 0
    assert conv.q_eval.device == "/device:GPU:0" and conv.sess._config.gpu_options.allow_growth
    assert conv.s.dtype == conv.s_.dtype == tf.uint8
    if tf.test.is_built_with_cuda():
        for op_type in {op.type for op in conv.sess.graph.get_operations()}:
            found = kernels.get_registered_kernels_for_op(op_type).kernel
            assert {"GPU", "DEFAULT"} & {kernel.device_type for kernel in found}, op_type


def test_cuda_without_a_gpu_stops_with_the_cause(monkeypatch):
    monkeypatch.setattr(tf.config, "list_physical_devices", lambda kind: [])
    with pytest.raises(SystemExit, match=r"--cuda needs a GPU, but \w+"):
        main(["pong", "--cuda"])
    assert not Path("runs").exists()
