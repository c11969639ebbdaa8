"""Pong's lesson, and the real emulator."""

import json
import weakref
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import outcome, rows, settings_of, summary
from PIL import Image

import run_pong
from dqnlab.__main__ import main
from dqnlab.api import AtariJudge, BestByTraining, Games, Log
from dqnlab.envs.atari import Progress, shrunk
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
        n_features=[4, 110, 84], input_rows=[18, 102],
        conv=[[32, 8, 4], [64, 4, 2], [64, 3, 1]], hidden=[512], n_step=1,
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


def test_an_agent_is_not_kept_for_a_lucky_few_games():
    log, kept = Log(run_pong.Settings(steps=120)), []
    for step in log.steps(SimpleNamespace(epsilon=1), run_pong.LESSON.judge(log.settings)):
        log.step(step / 20, True, False)  # the mean never stops rising
        BestByTraining(log, 19.5, 0).after_game()
        kept.append(log.best.step)
    assert set(kept) == {0, *range(100, 121)}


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
    assert log.curves["truth"].count == 1 and log.best.final_tests == [] and not log.over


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


def test_the_books_pong_cannot_see_the_score_and_sees_the_whole_table():
    settings = run_pong.Settings(steps=1)
    agent = run_pong.train(settings, Log(settings))
    games = Games(settings.env, 1, settings.size, **settings.for_games())
    games.reset(0)
    first, *_, last = (games.step(np.zeros(1, int))[0][0] for _ in range(300))
    top, bottom = games.rows
    assert (first[-1, :top] != last[-1, :top]).any()  # the opponent has scored
    changed = np.repeat([last], 4, axis=0)
    changed[1, :, :top] = changed[2, :, top] = changed[3, :, bottom - 1] = 0
    q = agent.q_values(changed)
    assert [np.allclose(q[0], row) for row in q[1:]] == [True, False, False]


@pytest.mark.parametrize("crop", [(0, 210), (34, 194), (170, 210), (101, 210)])
def test_any_crop_gives_a_square_within_the_screen(crop):
    for size in range(1, 257):
        height, (first, end) = shrunk(size, crop)
        assert end - first == size and first >= 0 and end <= height
        assert abs(first - crop[0] * height / 210) <= 1


def played(games):
    """The first player never serves, and so is stuck."""
    rng, steps = np.random.default_rng(0), [games.reset(0)]
    for _ in range(260):
        steps += [*games.step(np.array([0, *rng.integers(4, size=2)])), games.observation]
    return steps


def test_neither_threads_nor_an_old_emulator_change_the_games(monkeypatch):
    one, three = (played(Games("ALE/Breakout-v5", 3, 44, threads)) for threads in (1, 3))
    monkeypatch.setattr("ale_py.__version__", "0.11.2")
    old = played(Games("ALE/Breakout-v5", 3, 44))
    assert np.any(one[3::5]) and np.any(one[4::5])  # a game has ended, and one was cut off
    assert all(map(np.array_equal, one, three)) and all(map(np.array_equal, one, old))


@pytest.mark.parametrize(
    ("cores", "flags", "threads"), [(1, "", 1), (8, "", 7), (8, "--emulator-threads 3", 3)]
)
def test_the_emulators_threads_follow_the_cores(cores, flags, threads, monkeypatch):
    monkeypatch.setattr("joblib.cpu_count", lambda: cores)
    assert settings_of(run_pong, f"pong {flags}").for_games()["threads"] == threads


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


def test_a_judges_emulator_goes_with_it_and_so_prints_no_warnings_at_exit():
    judge = weakref.ref(run_pong.Settings().judge())
    assert judge() is None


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
    stacks, rewards, *_ = zip(*(games.step(np.full(2, x)) for x in [2, 3] * 40), strict=True)
    assert all(np.array_equal(*pair) for pair in stacks) != sticky
    first_point = np.flatnonzero(np.array(rewards)[:, 0])[0]
    assert 60 <= first_point <= 64  # after about 250 frames: 4 a step, and not skipped twice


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
