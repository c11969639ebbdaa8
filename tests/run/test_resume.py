"""A run is never lost."""

import errno
import json
import os
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from filelock import FileLock
from helpers import (
    AS_WRITTEN,
    CTRL_C,
    MORE,
    ROOT,
    TAXI,
    events,
    outcome,
    rows,
    send,
    start,
    summary,
    train,
)

from dqnlab.__main__ import main
from dqnlab.api import ProblemJudge
from dqnlab.log import Log
from RL_brain import DeepQNetwork


@pytest.mark.parametrize(
    "flags",
    [
        "maze --slip 0.2 --reward-noise 0.5 --n-step 3 --dueling --tau 0.1 "
        "--prioritized --priority-beta-increment 0.001",
        "cartpole --learn-after 100 --test-every 300 --stop-above None",
        "pendulum --learn-after 100 --reward-noise 1",
        "pendulum --preset tutorial --learn-after 100",
        "frozenlake --double-q",
    ],
)
def test_an_extended_run_is_the_longer_run(flags):
    main([*flags.split(), "--steps", "700", "--out", "whole"])
    main([*flags.split(), "--steps", "333", "--out", "parts"])
    main("resume parts --steps 700".split())
    assert outcome("parts") == outcome("whole")


@pytest.mark.slow
@pytest.mark.longest
def test_kills_and_signals_at_random_moments_change_nothing():
    flags = "maze --steps 5000 --checkpoint-every 100 --no-show --out".split()
    main([*flags, "whole"])
    moments, command = random.Random(0), [*flags, "broken"]
    others = [signal.SIGHUP, signal.SIGTERM] if os.name == "posix" else []
    others = [x for x in others if signal.getsignal(x) != signal.SIG_IGN]  # as under nohup
    for how in ("kill", CTRL_C, *others):
        process = start(*command)
        assert process.stdout.readline().startswith("Training")
        time.sleep(moments.uniform(0, 0.3))
        process.kill() if how == "kill" else send(process, how)
        printed, errors = process.communicate()
        if how != "kill":
            assert (process.returncode, errors) == (0, "")
            assert how in others[:1] or "dqnlab resume broken" in printed
            assert summary("broken")["interrupted"] and DeepQNetwork.load("broken")
        command = "resume broken --no-show".split()
    main(command)
    assert outcome("broken") == outcome("whole")
    whole, broken = (
        [(e.step, v.simple_value) for e in events(x) for v in e.summary.value if v.tag == "reward"]
        for x in ("whole", "broken")
    )
    assert whole == broken != []


def test_a_full_disk_leaves_the_last_good_checkpoint(monkeypatch):
    flags = "maze --steps 600 --checkpoint-every 250 --out".split()
    main([*flags, "whole"])
    savez = np.savez

    def until_full(file, **arrays):
        if Path("broken/checkpoint.npz").exists():
            file.write(b"half")
            raise OSError(errno.ENOSPC, "No space left on device")
        savez(file, **arrays)

    with monkeypatch.context() as patch, pytest.raises(SystemExit, match="No space left"):
        patch.setattr(np, "savez", until_full)
        main([*flags, "broken"])
    main(["resume", "broken"])
    assert outcome("broken") == outcome("whole") and not list(Path("broken").glob(".*.partial"))


def test_what_cannot_be_resumed_says_why_and_is_left_alone(capsys):
    main("maze --steps 300 --out run".split())
    before = outcome("run")
    main(["resume", "run"])
    assert "finished at step 300" in capsys.readouterr().out
    with pytest.raises(SystemExit, match="must be above 300"):
        main("resume run --steps 200".split())
    with FileLock("run/.lock"), pytest.raises(SystemExit, match="Another process is writing"):
        main("resume run --steps 400".split())
    assert outcome("run") == before

    data = bytearray(Path("run/checkpoint.npz").read_bytes())
    data[len(data) // 2] ^= 1
    Path("run/checkpoint.npz").write_bytes(data)
    with pytest.raises(SystemExit, match="damaged"):
        main("resume run --steps 400".split())
    Path("run/checkpoint.npz").unlink()
    with pytest.raises(SystemExit, match="lost its checkpoint"):
        main("resume run --steps 400".split())
    settings = Path("run/settings.json")
    settings.write_text(settings.read_text().replace('"format": 5', '"format": 99'))
    with pytest.raises(SystemExit, match="newer dqnlab"):
        main("resume run --steps 400".split())
    assert Path("run/summary.json").exists()


@pytest.mark.slow
def test_a_solved_run_whose_extension_dies_early_still_goes_on(monkeypatch):
    main("cartpole --stop-above 0 --test-every 100 --out run".split())
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(DeepQNetwork, "choose_action", lambda *_: 1 / 0)
        main("resume run --steps 300".split())
    main(["resume", "run"])
    assert summary("run")["steps"] == 300


def killed_after_a_checkpoint(monkeypatch, run, step):
    """Stop dead after this step, as a kill would: nothing more is saved."""

    class Killed(BaseException): ...

    def until_killed(*arguments):
        for number in steps(*arguments):
            if number > step:
                raise Killed
            yield number

    steps = Log.steps
    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(Log, "steps", until_killed)
        run()


@pytest.mark.slow
@pytest.mark.parametrize(
    "env",
    [
        f"{AS_WRITTEN}:GlobalDice",
        f"{AS_WRITTEN}:Days",
        f"{MORE}:Carries",
        f"{MORE}:OwnGenerators",
        TAXI,
        "Blackjack-v1",
    ],
    ids=lambda x: x.rpartition(":")[2],
)
def test_a_killed_problem_goes_on_exactly_where_it_was(env, monkeypatch, capsys):
    small = "--steps 1300 --hidden 8 --learn-after 300"
    flags = f"{small} --test-every 300 --checkpoint-every 733 --out".split()
    main(["train", env, *flags, "whole"])
    killed_after_a_checkpoint(monkeypatch, lambda: main(["train", env, *flags, "broken"]), 1000)
    main(["resume", "broken"])
    assert outcome("broken") == outcome("whole") and "step 733.\n" in capsys.readouterr().out


@pytest.mark.slow
def test_a_problem_that_cannot_be_put_back_says_so_and_keeps_its_scaling(capsys):
    train("Unseeded", "--steps 255", file=MORE)
    scaling = DeepQNetwork.load("run").keywords.input_mean
    main("resume run --steps 300".split())
    assert DeepQNetwork.load("run").keywords.input_mean == scaling
    assert "could not be put back" in capsys.readouterr().out and summary("run")["steps"] == 300


@pytest.mark.slow
def test_a_crash_in_the_users_code_keeps_the_run():
    with pytest.raises(SystemExit, match=r"(?s)as_written.py.*end of the data.*dqnlab resume run"):
        train("Crashes", "--steps 8000")
    assert Path("run/curves.png").exists() and DeepQNetwork.load("run").learn_step_counter > 0
    before = rows("run", "episodes")
    main(["resume", "run"])
    assert summary("run")["score"] == 10 and rows("run", "episodes")[: len(before)] == before


def edit(**changes):
    file = Path("run/settings.json")
    file.write_text(json.dumps({**json.loads(file.read_bytes()), **changes}), "utf-8-sig")


def test_a_diverged_run_keeps_its_last_good_weights_and_goes_on_with_a_lower_rate():
    with pytest.raises(SystemExit, match=r"(?s)diverged.*lower learning_rate in its settings"):
        main("maze --steps 900 --optimizer sgd --lr-schedule 300 1 301 1e9 --out run".split())
    agent = DeepQNetwork.load("run")
    assert agent.learn_step_counter > 300 and np.abs(agent.q_values([[0, 0]])).max() < 10
    edit(learning_rate=0.002, lr_schedule=[])
    main(["resume", "run"])
    assert DeepQNetwork.load("run").lr == 0.002 and summary("run")["steps"] == 900
    assert any("learning_rate changed from 0.005 to 0.002" in x for x in summary("run")["changes"])


def test_an_edit_that_cannot_take_effect_is_refused_by_name():
    main("maze --steps 300 --out run".split())
    edit(hidden=[8])
    with pytest.raises(SystemExit, match="hidden changed from"):
        main("resume run --steps 400".split())
    edit(hidden=[64, 64], steps=350)
    main(["resume", "run"])
    assert summary("run")["steps"] == 350
    edit(learning_rat=0.1)
    with pytest.raises(SystemExit, match="'learning_rat'"):
        main("resume run --steps 400".split())
    file = Path("run/settings.json")
    file.write_text(file.read_text("utf-8-sig").replace('"learning_rat"', '"learning_rate"'))
    main("resume run --steps 400".split())
    assert DeepQNetwork.load("run").lr == 0.1


@pytest.mark.slow
def test_with_another_class_old_tests_no_longer_count(capsys):
    train("Days", "--test-every 500")
    main(["resume", "run", "--steps", "4500", "--env", f"{AS_WRITTEN}:Cue"])
    assert summary("run")["agent_step"] > 4000 and "no longer count" in capsys.readouterr().out
    assert "env changed" in str(summary("run")["changes"]) and summary("run")["score"] == 10
    with pytest.raises(SystemExit, match="TwoDials does not fit the agent"):
        main(["resume", "run", "--steps", "5000", "--env", f"{AS_WRITTEN}:TwoDials"])


@pytest.mark.slow
def test_a_best_agent_from_before_the_first_checkpoint_is_not_replaced_by_a_worse(monkeypatch):
    scores = iter([20.0, 90.0, 30.0, 40.0, 50.0])
    monkeypatch.setattr(Log, "test", lambda self: next(scores))
    command = "cartpole --steps 900 --test-every 300 --learn-after 100 --out run".split()
    killed_after_a_checkpoint(monkeypatch, lambda: main(command), 700)
    before = Path("run/agent.npz").read_bytes()
    main(["resume", "run"])
    assert Path("run/agent.npz").read_bytes() == before and summary("run")["agent_step"] == 600


@pytest.mark.slow
@pytest.mark.parametrize("harm", [Path.unlink, lambda file: file.write_bytes(b"half")])
def test_a_lost_agent_is_made_again_from_the_checkpoint(harm):
    train("Cue", "--test-every 500")
    harm(Path("run/agent.npz"))
    main(["resume", "run"])
    assert summary("run")["score"] == 10 and DeepQNetwork.load("run")


@pytest.mark.slow
@pytest.mark.longest
def test_a_run_of_the_users_own_script_goes_on_with_that_script(tmp_path):
    source = (ROOT / "run_gym.py").read_text("utf-8")
    Path("mine.py").write_text(
        source.replace("    return RL", "    print('my loop')\n    return RL")
    )
    command = [sys.executable, "mine.py", "CartPole-v1", *"--steps 50 --no-show --out run".split()]
    subprocess.run(command, check=True, input="", capture_output=True)
    printed, _ = start("resume", "run", "--steps", "60").communicate()
    assert "my loop" in printed
    Path("mine.py").unlink()
    with pytest.raises(SystemExit, match="Name it with --script"):
        main("resume run --steps 70".split())


def test_ctrl_c_ends_a_long_score_and_the_run_can_be_finished_later(monkeypatch):
    def interrupted(*arguments):
        signal.raise_signal(signal.SIGINT)
        return score(*arguments)

    score = ProblemJudge.score
    with monkeypatch.context() as patch:
        patch.setattr("dqnlab.log.GRACE", 0)
        patch.setattr(ProblemJudge, "score", interrupted)
        found = train("Season", "--steps 100")
    assert (found["interrupted"], found["scored_episodes"], found["score"]) == (True, 0, None)
    main(["resume", "run"])
    assert summary("run")["scored_episodes"] == 5


@pytest.mark.slow
def test_steps_raised_by_hand_stretch_the_learning_rates_schedule():
    train("Cue", "--steps 400")
    edit(steps=840)
    main(["resume", "run"])
    assert DeepQNetwork.load("run").keywords.lr_schedule[-1][0] == (840 - 40) / 4


@pytest.mark.parametrize("longest_replay", [60, -1])
def test_many_short_episodes_go_on_exactly(longest_replay, monkeypatch, capsys):
    """Most of their rows wait in files. With no time to play them all again, the last few do."""
    monkeypatch.setattr("dqnlab.spool.HELD", 100)
    monkeypatch.setattr("dqnlab.envs.resumable.LONGEST_REPLAY", longest_replay)
    flags = "train Blackjack-v1 --steps 1500 --reward-noise 0.1 --checkpoint-every 930 --out"
    main([*flags.split(), "whole"])
    killed_after_a_checkpoint(monkeypatch, lambda: main([*flags.split(), "broken"]), 930)
    main(["resume", "broken"])
    assert "Going on from step 930.\n" in capsys.readouterr().out
    assert outcome("broken") == outcome("whole")
    episodes = rows("whole", "episodes")
    assert [int(x["episode"]) for x in episodes] == list(range(1, len(episodes) + 1))
    assert sum(int(x["length"]) for x in episodes) == int(episodes[-1]["step"]) > 1_490
