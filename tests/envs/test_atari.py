"""Images, the device, and the real emulator."""

import json
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import outcome, rows, settings_of, summary
from PIL import Image

import run_pong
from dqnlab.__main__ import main
from dqnlab.api import AtariJudge, BestByTraining, Games, Log
from dqnlab.envs.atari import Progress
from RL_brain import DeepQNetwork


@pytest.mark.slow
@pytest.mark.longest
def test_real_pong_trains_the_same_twice_resumes_and_plays(capsys, monkeypatch):
    monkeypatch.setattr(AtariJudge, "scored_episodes", 2)
    words = "--steps 2400 --games 2 --learn-after 2000 --reward-decay 0.9".split()
    for out in ("a", "b"):
        main(["pong", *words, "--out", out])
    assert "With sticky actions" in capsys.readouterr().out and summary("a")["sticky_score"] < -15
    if DeepQNetwork.load("a").device == "/device:CPU:0":
        assert outcome("a") == outcome("b")
    assert all(-21 <= float(row["reward"]) <= -15 for row in rows("a", "episodes"))
    assert summary("a")["episodes"] == 2 and summary("a")["solved"] is False
    monkeypatch.setattr("dqnlab.envs.atari.NO_REWARD", 40)  # so the games below end at once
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
        optimizer="adam", learning_rate=1e-4, lr_schedule=[], loss="squared", batch_size=32,
        memory_size=10_000, replace_target_iter=1000, double_q=False, dueling=False, tau=None,
        prioritized=False, input_mean=0, input_std=255, n_actions=6, max_grad_norm=None,
    )  # fmt: skip
    assert {
        name: json.loads(json.dumps(vars(agent.keywords)[name])) for name in expected
    } == expected
    assert (settings.games, settings.learn_after, settings.learn_every) == (1, 10_000, 1)
    assert json.dumps(settings.exploration) == "[[0, 1.0], [100000, 0.02]]"


@pytest.mark.parametrize(
    ("tests", "scores", "last", "kept"),
    [(0, [], 3, 3), (3, [15, 21], 4, 4), (3, [15, 18, 16], 5, 4)],
)
def test_past_the_mark_a_run_ends_on_an_agent_that_passes_it_too(tests, scores, last, kept):
    log, judge = Log(run_pong.Settings(steps=9)), run_pong.LESSON.judge(run_pong.Settings())
    log.test, best = iter(scores).__next__, BestByTraining(log, 19.5, tests)
    for step in log.steps(SimpleNamespace(epsilon=1), judge):
        log.step(17 if step == 1 else 21, True, False)  # the mean passes 19.5 at the third game
        best.after_game()
    assert (log.steps_done, log.best.step) == (last, kept)


@pytest.mark.parametrize(
    ("reward", "mark", "patience", "restarts"),
    [(16, 19.5, 30, [30, 60]), (19, 19.5, 30, []), (16, None, 30, []), (16, 19.5, None, [])],
)
def test_a_net_has_stalled_if_it_is_well_short_and_another_has_time(
    reward, mark, patience, restarts
):
    log, found = Log(run_pong.Settings(steps=100)), [0]
    for step in log.steps(SimpleNamespace(epsilon=1), run_pong.LESSON.judge(log.settings)):
        log.step(reward if step > 10 else -21, True, False)
        found += [step] * BestByTraining(log, mark, 0).has_stalled(patience, since=found[-1])
    assert found[1:] == restarts


def test_a_new_net_is_not_kept_for_the_old_nets_games():
    log, kept = Log(run_pong.Settings(steps=260)), []
    for step in log.steps(SimpleNamespace(epsilon=1), run_pong.LESSON.judge(log.settings)):
        log.step(step / 20, True, False)  # the mean never stops rising
        BestByTraining(log, 19.5, 0).after_game(since=150 * (step > 150))
        kept.append(log.best.step)
    assert set(kept) == {0, *range(100, 151), *range(250, 261)}


def test_only_the_measured_settings_restart_by_themselves():
    assert settings_of(run_pong, "pong --seed 3 --no-show --explain").restart_after == 300_000
    for words in ("--n-step 1", "--preset book", "--env ALE/Pong-v5", "--restart-after None"):
        assert settings_of(run_pong, f"pong {words}").restart_after is None


@pytest.mark.slow
def test_a_stalled_run_says_that_it_began_again_and_explores_again(capsys, short_games):
    words = "--steps 200 --games 1 --learn-after 40 --restart-after 90 --exploration 0 1 100 0"
    main(["pong", *words.split(), "--out", "run"])
    (change,) = summary("run")["changes"]
    assert change.startswith("step 100: the net had stalled") and change in capsys.readouterr().out
    exploration = [float(row["exploration"]) for row in rows("run", "episodes")]
    assert exploration == pytest.approx([0.8, 0.6, 0.4, 0.2, 0] * 2)


def test_games_that_ctrl_c_cuts_short_give_no_true_value_and_no_test(monkeypatch):
    monkeypatch.setattr("dqnlab.log.GRACE", 0)
    log, judge = Log(run_pong.Settings()), run_pong.LESSON.judge(run_pong.Settings())
    judge.scored_episodes = 2
    agent = SimpleNamespace(epsilon=1, gamma=0.5, q_values=lambda s: np.ones((2, 6)))
    next(log.steps(agent, judge))
    log.add_truth_row()
    log.step(21, True, False)
    log.stopped = True
    log.add_truth_row()
    BestByTraining(log, 19.5, 1).after_game()
    assert len(log.curves.rows["truth"]) == 1 and log.best.final_tests == [] and not log.over


def test_only_the_books_pong_has_a_mark_and_settings_of_its_own():
    names = ("PongNoFrameskip-v4", "ALE/Pong-v5", "ALE/Breakout-v5", "Pong-v4")
    book, *others = (run_pong.Settings(env=x) for x in names)
    assert [run_pong.LESSON.judge(x).task.solved_at for x in (book, *others)] == [19.5, *[None] * 3]
    general = run_pong.Settings(preset="general").changed(preset="default")
    assert {repr(x.changed(env=book.env)) for x in others} == {repr(general)} != {repr(book)}


def test_the_general_presets_schedules_follow_the_steps():
    whole, tenth = (run_pong.Settings(env="ALE/Qbert-v5", **x) for x in ({}, dict(steps=100_000)))
    assert whole.steps == 1_000_000
    assert np.array(tenth.exploration) * [10, 1] == pytest.approx(np.array(whole.exploration))
    assert [x.lr_schedule[-1][0] for x in (whole, tenth)] == [whole.updates, tenth.updates]


def test_random_actions_are_held_only_where_random_play_finds_no_reward():
    assert run_pong.Settings(env="ALE/Freeway-v5").hold == 100
    assert run_pong.Settings(env="ALE/Freeway-v5", hold=3).hold == 3
    assert run_pong.Settings(env="ALE/Pong-v5").hold == 1  # a lost point is a reward too
    assert run_pong.Settings(env="Breakout-v4").hold == 1


@pytest.mark.parametrize("name", ["ALE/Breakout-v5", "Breakout-v4"])
def test_a_game_that_is_stuck_is_cut_off_and_its_neighbour_plays_on(name):
    games, rng, cuts, rewards = Games(name, 2, 44), np.random.default_rng(0), [], []
    games.reset(0)
    for _ in range(300):  # the first player never serves
        last, reward, terminated, truncated = games.step(np.array([0, rng.integers(4)]))
        cuts.append(truncated)
        rewards.append(reward)
        assert not terminated[0]
        if truncated[0]:
            assert last[0, 0].any() and not games.observation[0, 0].any()  # a new, padded stack
            assert np.array_equal(last[1], games.observation[1])
    assert np.sum(cuts, axis=0).tolist() == [1, 0]


def test_a_game_with_new_screens_but_no_reward_is_stuck_in_the_end():
    progress = Progress()
    stuck = [progress.is_stuck(np.array([step]), step == 100) for step in range(6000)]
    assert stuck.index(True) == 100 + 5000


def test_a_comparison_takes_any_atari_id():
    for task in ("ALE/Asterix-v5", "AsterixNoFrameskip-v4"):
        assert settings_of(run_pong, f"double --task {task} --jobs 1").env == task


@pytest.mark.slow
def test_rewards_are_clipped_for_learning_and_reported_raw():
    settings = run_pong.Settings(env="ALE/SpaceInvaders-v5", steps=400, games=1)
    log = Log(settings)
    agent = run_pong.train(settings, log)
    assert log.curves.reward_range[1] >= 5 and 0 < agent.memory["r"].max() < 2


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


@pytest.mark.parametrize(("name", "opens"), [("PongNoFrameskip-v4", True), ("ALE/Pong-v5", False)])
def test_only_a_game_without_chance_is_scored_from_a_random_opening(name, opens, monkeypatch):
    judge, taken = run_pong.LESSON.judge(run_pong.Settings(env=name)), []
    judge.scored_episodes, judge.keep_going = 2, lambda: len(taken) < 30
    monkeypatch.setattr(Games, "send", lambda self, a: taken.append(a) or self._env.send(a))
    judge.score(SimpleNamespace(q_values=lambda s: np.eye(6)[[3, 3]]))
    first, second = np.transpose(taken).tolist()
    assert (first[:20] != second[:20]) == opens and first[20:] == second[20:] == [3] * 10
