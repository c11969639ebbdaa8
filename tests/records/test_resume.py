"""A run is never lost."""

import errno
import random
import shutil
import signal
import time
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, outcome, start, summary, wait_for
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from dqnlab.__main__ import main
from dqnlab.records import folder
from RL_brain import DeepQNetwork


@pytest.mark.parametrize(
    "flags",
    [
        "maze --slip 0.2 --reward-noise 0.5 --prioritized --n-step 3 --dueling --tau 0.1",
        "cartpole --learn-after 100 --test-every 300 --stop-above None",
        "pendulum --learn-after 100 --reward-noise 1",
        "pendulum --preset tutorial --learn-after 100",
        "frozenlake --double-q",
        "train Taxi-v4 --learn-after 100 --reward-decay 0.5",
        "train Blackjack-v1 --learn-after 100",
    ],
)
def test_an_extended_run_is_the_longer_run(flags):
    main([*flags.split(), "--steps", "700", "--out", "whole"])
    main([*flags.split(), "--steps", "333", "--out", "parts"])
    main("resume parts --steps 700".split())
    assert outcome("parts") == outcome("whole")


def test_kills_and_signals_at_random_moments_change_nothing():
    flags = "maze --steps 5000 --checkpoint-every 100 --no-show --out".split()
    main([*flags, "whole"])
    moments, command = random.Random(0), [*flags, "broken"]
    for how in (signal.SIGKILL, signal.SIGINT, signal.SIGKILL, signal.SIGTERM):
        process = start(*command)
        assert process.stdout.readline().startswith("Training")
        time.sleep(moments.uniform(0, 0.3))
        process.send_signal(how)
        printed, errors = process.communicate()
        if how != signal.SIGKILL:
            assert (process.returncode, errors) == (0, "") and "dqnlab resume broken" in printed
            assert summary("broken")["interrupted"] and DeepQNetwork.load("broken")
        command = "resume broken --no-show".split()
    main(command)
    assert outcome("broken") == outcome("whole")
    whole, broken = (EventAccumulator(x).Reload().Scalars("reward") for x in ("whole", "broken"))
    assert [(e.step, e.value) for e in whole] == [(e.step, e.value) for e in broken]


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
    held = folder.lock(Path("run"))
    other = start("resume", "run", "--steps", "400")
    wait_for(lambda: other.poll() is not None)
    assert "Another process is writing" in other.communicate()[1]
    held.release()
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
    settings.write_text(settings.read_text().replace('"format": 2', '"format": 3'))
    with pytest.raises(SystemExit, match="newer dqnlab"):
        main("resume run --steps 400".split())
    assert Path("run/summary.json").exists()


def test_a_solved_run_whose_extension_dies_early_still_goes_on(monkeypatch):
    main("cartpole --stop-above 0 --test-every 100 --out run".split())
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(DeepQNetwork, "choose_action", lambda *_: 1 / 0)
        main("resume run --steps 300".split())
    main(["resume", "run"])
    assert summary("run")["steps"] == 300


def test_a_run_saved_in_format_1_still_opens_whole():
    shutil.copytree(ROOT / "tests/saved/format-1", "run")
    saved, agent = summary("run"), DeepQNetwork.load("run")
    assert agent.q_values([[-0.5, -0.5]]).max() == pytest.approx(saved["q_start"], abs=1e-5)
    costs = np.frombuffer(outcome("run")["costs"], "f4")
    main("resume run --steps 400".split())
    assert np.array_equal(DeepQNetwork.load("run").cost_his[: len(costs)], costs)
    assert summary("run")["steps"] == 400 and summary("run")["episodes"] >= saved["episodes"]
