"""Each lesson learns, and leaves the run folder that the docs describe."""

import json
import shutil
import warnings
from pathlib import Path

import gymnasium as gym
import matplotlib.pyplot as plt
import numpy as np
import pytest
from helpers import ROOT, events, outcome, rows, summary
from PIL import Image

import run_cartpole
import run_frozenlake
import run_gym
import run_maze
from dqnlab.__main__ import main
from dqnlab.log import Listener, Log
from RL_brain import DeepQNetwork


def test_the_maze_is_solved_and_its_folder_is_complete(capsys, pixels):
    main(["maze"])
    assert "no display" in capsys.readouterr().out
    (run,) = Path("runs").iterdir()
    found = summary(run)
    assert found["solved"] and (found["score"], found["score_error"], found["findings"]) == (
        1,
        None,
        [],
    )
    assert DeepQNetwork.load(run).q_values([[-0.5, -0.5]]).max() == pytest.approx(0.729, abs=0.05)
    settings = json.loads((run / "settings.json").read_text())
    assert (settings["seed"], settings["format"]) == (0, 5) and "tensorflow" in settings["versions"]
    episodes = rows(run, "episodes", without=())
    assert len(episodes) == found["episodes"] and {"step", "reward", "seconds"} <= set(episodes[0])
    assert sum(int(row["length"]) for row in episodes) == int(episodes[-1]["step"])
    tags = {value.tag for event in events(run) for value in event.summary.value}
    assert {"reward", "reward_100", "exploration", "speed", "cost", "q"} <= tags
    assert any(event.graph_def for event in events(run))
    assert all(Image.open(run / name).width > 1000 for name in ("curves.png", "values.png"))


@pytest.mark.slow
def test_a_run_says_its_rule_first_and_its_bias_last_and_double_q_cuts_it(capsys):
    for out, flag, rule in (("a", "--no-double-q", "natural"), ("b", "--double-q", "double")):
        main(["maze", flag, "--out", out])
        first, *_, score, bias, _, _, _ = capsys.readouterr().out.splitlines()
        late = [x for x in rows(out, "truth") if float(x["step"]) > (200 + 6000) / 2]
        gap = np.mean([float(x["q"]) - float(x["true_value"]) for x in late])
        assert first.startswith(f"Training {rule} DQN") and "scores 1.00" in score
        assert f"bias is {gap:+.3g}" in bias and summary(out)["bias"] == pytest.approx(gap)
    assert summary("a")["bias"] > summary("b")["bias"]
    main("maze --steps 100 --out c".split())
    assert summary("c")["bias"] is None and "bias is unknown" in capsys.readouterr().out


@pytest.mark.parametrize(("name", "less"), [("maze", "range(300)"), ("pendulum", "20_000")])
def test_a_bare_example_runs_with_nothing_from_dqnlab(name, less, pixels):
    source = (ROOT / f"examples/{name}.py").read_text("utf-8")
    assert "dqnlab" not in source and less in source
    names = {}
    with warnings.catch_warnings(action="ignore"):  # plt.show() has no screen
        exec(source.replace(less, less.replace("300", "40").replace("20_000", "50")), names)
    plt.close("all")
    agents = [x for x in names.values() if isinstance(x, DeepQNetwork)]
    assert all(x.cost_his for x in agents) and list(Path().rglob("*.png"))
    assert [x.double_q for x in agents] == [False, True][: 1 if name == "maze" else 2]


@pytest.mark.slow
def test_cartpole_stops_when_solved_and_the_saved_agent_balances():
    main("cartpole --out run".split())
    assert summary("run")["solved"] and summary("run")["steps"] < 50_000
    assert summary("run")["findings"] == []
    agent, env, steps = DeepQNetwork.load("run"), gym.make("CartPole-v1"), 0
    for seed in range(10):
        observation, over = env.reset(seed=seed)[0], False
        while not over:
            observation, _, fell, timed_out, _ = env.step(agent.q_values([observation]).argmax())
            over, steps = fell or timed_out, steps + 1
    assert steps >= 4500
    main("play run --record film.mp4 --steps 20".split())
    assert Path("film.mp4").read_bytes()[4:8] == b"ftyp"


@pytest.mark.slow
def test_the_kept_agent_is_the_best_and_not_the_last(monkeypatch):
    scores = iter([20.0, 90.0, 30.0])
    monkeypatch.setattr(Log, "test", lambda self: next(scores))
    main("cartpole --steps 900 --test-every 300 --learn-after 100 --out run".split())
    assert summary("run")["agent_step"] == 600
    assert DeepQNetwork.load("run").learn_step_counter == 500


def test_tests_and_checks_leave_training_as_it_was():
    def costs(**changes):
        settings = run_cartpole.Settings(steps=1200, stop_above=None, **changes)
        return run_cartpole.train(settings, Log(settings)).cost_his

    assert costs(test_every=None, check_every=10**6) == costs(test_every=400, check_every=300)


@pytest.mark.parametrize("double_q", [False, True])
def test_a_table_learns_by_the_published_rule(double_q):
    class Replay(Listener):
        """It works out each update again, on tables of its own."""

        def wants_explanation(self):
            return True

        def on_update(self, update):
            s, a, r, s_ = (x[0] for x in (update.s, update.a, update.r, update.s_))
            i = int((log.agent.visits - visits)[:, s, a].argmax())
            value = q[i - 1, s_, q[i, s_].argmax()]
            future = 0 if s_ in (5, 7, 11, 12, 15) else 0.9 * value
            assert update.q_eval[0, a] == pytest.approx(q[i, s, a])
            q[i, s, a] += 0.5 / (1 + visits[i, s, a] / 10) * (r + future - q[i, s, a])
            visits[i, s, a] += 1

    q, visits = np.zeros((2, 1 + double_q, 16, 4))
    changes = dict(steps=1_000, reward_decay=0.9, settle_after=10, reward_noise=1)
    log = Log(run_frozenlake.Settings(double_q=double_q, **changes))
    log.listeners.append(Replay(log))
    np.testing.assert_allclose(run_frozenlake.train(log.settings, log).q, q)
    assert visits.sum() == 1_000 and visits.sum(axis=(1, 2)).min() > 400


@pytest.mark.slow
@pytest.mark.longest
def test_frozenlake_reaches_a_near_best_policy():
    main("frozenlake --out run".split())
    assert 0.72 <= summary("run")["success"] <= summary("run")["best_success"]
    assert summary("run")["findings"] == []
    main("play run --record lake.gif --steps 5".split())
    assert Image.open("lake.gif").n_frames == 1 + 5


@pytest.mark.slow
@pytest.mark.longest
def test_the_books_frozenlake_tests_after_every_update_and_stops_above_its_mark():
    main("frozenlake --preset book --stop-above 0.25 --out run".split())
    scores = [float(row["score"]) for row in rows("run", "tests")]
    assert len(scores) == summary("run")["steps"] and scores[-1] > 0.25 >= max(scores[:-1])
    assert summary("run")["lucky_test"] == scores[-1]


@pytest.mark.parametrize("lesson", ["maze", "cartpole", "pendulum"])
def test_a_tutorial_preset_runs_the_tutorials_net(lesson):
    main(
        [
            lesson,
            *"--preset tutorial --steps 400 --learn-after 300 --out run".split(),
        ]
    )
    keywords = vars(DeepQNetwork.load("run").keywords)
    expected = dict(optimizer="rmsprop", init="tutorial", reward_decay=0.9, n_step=1, batch_size=32)
    assert {name: keywords[name] for name in expected} == expected
    assert not (keywords["double_q"] or keywords["dueling"] or keywords["lr_schedule"])


@pytest.mark.slow
def test_nothing_is_overwritten_and_runs_can_be_plotted_together(pixels):
    main("maze --steps 300 --out $a$".split())
    main("maze --steps 300 --seed 1 --out b".split())
    before = outcome("b")
    main("plot $a$ b --out both.png".split())
    main("play b --record b.gif --steps 3".split())
    for flags, message in {
        "maze --out b": "already holds a run",
        "double --out b": "already holds a run",
        "plot b --out both.png": "new file",
        "play b --record b.gif": "already exists",
    }.items():
        with pytest.raises(SystemExit, match=message):
            main(flags.split())
    assert outcome("b") == before != outcome("$a$") and Image.open("both.png").width > 1000


def test_the_importance_exponent_rises_to_1_over_a_lesson():
    settings = run_maze.Settings(prioritized=True, steps=400, show=False)
    assert run_maze.train(settings, Log(settings)).priority_beta == pytest.approx(1)


def test_runs_are_plotted_after_a_spreadsheet_has_saved_them_again(recwarn, pixels, figures):
    main("frozenlake --steps 300 --check-every 100 --out 张三".split())
    names = [shutil.copytree("张三", f"_李四{i}") for i in range(11)]
    file = Path("张三/episodes.csv")
    lines = file.read_text().replace(",", ";").replace(".", ",").splitlines()
    file.write_text("\r\n".join([*lines[:3], ";;;;;", *lines[3:]]), "utf-8-sig", newline="")
    main(["plot", "张三", *names, "--out", "all.png"])
    saved_again, as_it_was, *_ = figures[-1].axes[0].lines
    np.testing.assert_equal(saved_again.get_xydata(), as_it_was.get_xydata())
    assert not [w for w in recwarn if "Glyph" in str(w.message)]
    handles = figures[-1].legends[0].legend_handles
    assert len({(line.get_color(), line.get_marker()) for line in handles}) == 12

    file.write_text(lines[0] + "\n1;2;3 %;4;5;6\n")
    with pytest.raises(SystemExit, match="line 2: '3 %' is not a plain number"):
        main(["plot", "张三"])


@pytest.mark.slow
def test_a_larger_maze_is_solved_and_says_what_it_does_differently(capsys):
    main("maze --layout rooms --no-show --out run".split())
    printed = capsys.readouterr().out
    assert summary("run")["solved"] and summary("run")["findings"] == []
    assert (
        "an input for each cell" in printed and "random cell" in printed and "past" not in printed
    )
    assert DeepQNetwork.load("run").n_features == 25
    Path("huge.txt").write_text("S" + "\n".join(["." * 45] * 45)[1:-1] + "G")
    main("maze --layout huge.txt --steps 10 --no-show".split())
    assert "past what the lesson learns" in capsys.readouterr().out.split("10 steps")[0]


@pytest.mark.parametrize("steps", [2_000, 9_000])
def test_the_schedules_follow_the_steps(steps):
    settings = run_gym.Settings(env="CartPole-v1", steps=steps, hidden=(4,), test_every=None)
    agent = run_gym.train(settings, log := Log(settings))
    learning = log.curves["learning"]
    assert learning["exploration"][learning["step"] > 0.4 * steps] == pytest.approx(0.1)
    assert agent.current_learning_rate == pytest.approx(0.02 * agent.lr)
    assert settings.extended(50_000).lr_schedule[-1][0] == settings.changed(steps=50_000).updates


@pytest.mark.slow
@pytest.mark.longest
def test_the_defaults_find_the_path_beside_a_drop():
    main(["train", f"{ROOT}/benchmarks/problems/practice.py:Ledge", "--out", "run"])
    assert summary("run")["score"] == 20 - 10


@pytest.mark.slow
@pytest.mark.parametrize(
    "command",
    [
        "maze --steps 300",
        "double --task maze --steps 300 --seeds 1 --jobs 1",
        "study CartPole-v1 --arms natural --vary batch_size 4 8 --steps 200 --seeds 1 --jobs 1",
    ],
)
def test_no_file_that_a_command_writes_would_replace_one_of_the_users(command):
    main(f"{command} --out run".split())
    names = [x.name for x in Path("run").glob("[!.]*") if x.is_file() and "tfevents" not in x.name]
    assert len(names) > 6
    for i, name in enumerate(names):
        Path(f"mine{i}").mkdir()
        Path(f"mine{i}", name).write_text("mine")
        with pytest.raises(SystemExit):
            main(f"{command} --out mine{i}".split())
        assert Path(f"mine{i}", name).read_text() == "mine"
