"""Images, the device, and the real emulator."""

import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import outcome, rows, summary, weights
from PIL import Image
from tensorflow.python.framework import kernels

import run_pong
from dqnlab import device
from dqnlab.__main__ import main
from dqnlab.atari import Games
from dqnlab.atari_judge import AtariJudge
from dqnlab.log import Log
from dqnlab.tf1 import tf
from RL_brain import DeepQNetwork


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


def test_a_visible_gpu_gets_the_conv_net_and_not_the_dense_one(monkeypatch):
    monkeypatch.setattr(tf.config, "list_physical_devices", lambda kind: ["a GPU"])
    dense, conv = DeepQNetwork(2, 4), DeepQNetwork(2, (4, 36, 36), optimizer="adam", dueling=True)
    assert dense.q_eval.device == device.CPU and dense.sess._config.device_count["GPU"] == 0
    assert conv.q_eval.device == device.GPU and conv.sess._config.gpu_options.allow_growth
    assert conv.s.dtype == conv.s_.dtype == tf.uint8
    if tf.test.is_built_with_cuda():
        for op_type in {op.type for op in conv.sess.graph.get_operations()}:
            found = kernels.get_registered_kernels_for_op(op_type).kernel
            assert {"GPU", "DEFAULT"} & {kernel.device_type for kernel in found}, op_type


def test_cuda_without_a_gpu_stops_with_the_cause(monkeypatch):
    monkeypatch.setattr(tf.config, "list_physical_devices", lambda kind: [])
    with pytest.raises(SystemExit, match=r"--cuda needs a GPU, but \w+"):
        run_pong.main(["--cuda"])
    assert not Path("runs").exists()


def test_real_pong_trains_the_same_twice_resumes_and_plays(capsys, monkeypatch):
    monkeypatch.setattr(AtariJudge, "scored_episodes", 2)
    flags = "--steps 2400 --games 2 --learn-after 2000 --reward-decay 0.9".split()
    for out in ("a", "b"):
        run_pong.main([*flags, "--out", out])
    assert capsys.readouterr().out.startswith("Training on the ")
    if DeepQNetwork.load("a").device == device.CPU:
        assert outcome("a") == outcome("b")
    assert all(-21 <= float(row["reward"]) <= -15 for row in rows("a", "episodes"))
    assert summary("a")["episodes"] == 2 and summary("a")["solved"] is False
    main("resume a --steps 2500".split())
    assert "games in progress start again" in capsys.readouterr().out
    assert summary("a")["steps"] == 2500
    main("play a --record a.gif --steps 30".split())
    assert Image.open("a.gif").n_frames > 20


def test_the_book_preset_is_the_books_run():
    settings = run_pong.Settings(preset="book", steps=1, reward_decay=0.99)
    agent = run_pong.train(settings, Log(settings))
    expected = dict(
        n_features=[4, 84, 84], conv=[[32, 8, 4], [64, 4, 2], [64, 3, 1]], hidden=[512], n_step=1,
        optimizer="adam", learning_rate=1e-4, lr_schedule=None, loss="squared", batch_size=32,
        memory_size=10_000, replace_target_iter=1000, double_q=False, dueling=False, tau=None,
        prioritized=False, input_mean=0, input_std=255, n_actions=6, max_grad_norm=None,
    )  # fmt: skip
    assert {name: agent.keywords[name] for name in expected} == expected
    assert (settings.games, settings.learn_after, settings.learn_every) == (1, 10_000, 1)
    assert json.dumps(settings.exploration) == "[[0, 1.0], [100000, 0.02]]"


@pytest.mark.parametrize(
    ("tests", "scores", "last", "kept"),
    [(0, [], 3, 3), (3, [15, 21], 4, 4), (3, [15, 18, 16], 5, 4)],
)
def test_past_the_mark_a_run_ends_on_an_agent_that_passes_it_too(tests, scores, last, kept):
    log, judge = Log(run_pong.Settings(steps=9)), run_pong.make_judge(run_pong.Settings())
    log.test = iter(scores).__next__
    log._note_learning = lambda: None
    for step in log.steps(SimpleNamespace(epsilon=1), judge):
        log.step(17 if step == 1 else 21, True, False)  # the mean passes 19.5 at the third game
        log.keep_best_by_training(19.5, tests)
    assert (log.steps_done, log.best_step) == (last, kept)


def test_only_pong_has_a_mark_by_default():
    names = ("PongNoFrameskip-v4", "ALE/Pong-v5", "ALE/Breakout-v5")
    judges = [run_pong.make_judge(run_pong.Settings(env=x)) for x in names]
    assert [judge.solved_at for judge in judges] == [19.5, 19.5, None]


def test_rewards_are_clipped_for_learning_and_reported_raw():
    settings = run_pong.Settings(env="ALE/SpaceInvaders-v5", steps=400, games=1)
    log = Log(settings)
    agent = run_pong.train(settings, log)
    assert log.reward_range[1] >= 5 and 0 < agent.memory["r"].max() < 2


@pytest.mark.parametrize(("name", "sticky"), [("PongNoFrameskip-v4", False), ("ALE/Pong-v5", True)])
def test_an_id_keeps_its_own_rules(name, sticky):
    games = Games(name, 2, 44, no_ops=0)
    games.reset(0)
    for action in [2, 3] * 20:
        games.send(np.full(2, action))
        observation, *_, info = games._env.recv()
    assert np.array_equal(*observation) != sticky
    assert 160 <= info["episode_frame_number"][0] < 175  # 4 frames a step, and not skipped twice


def test_an_id_with_a_random_frame_skip_runs_too():
    games = Games("Pong-v4", 1, 44)
    assert games.reset(0).shape == games.step(np.zeros(1, int))[0].shape == (1, 4, 44, 44)
