"""What fails in an experiment costs only itself, and nothing hangs."""

import signal
import time
from pathlib import Path

import psutil
import pytest
from helpers import TROUBLES, beside_the_troubles, start, study, summary, wait_for

from dqnlab.__main__ import main
from RL_brain import DeepQNetwork

WILD = "wild: optimizer=sgd learning_rate=1e9"


@pytest.mark.slow
def test_a_failed_arm_and_rule_can_be_mended_or_dropped():
    file = beside_the_troubles("def mine(observation):\n    return observation[9]")
    flags = ["--hidden", "4", "--baseline", "mine.py:mine", "--arms", "natural"]
    with pytest.raises(SystemExit, match="1"):
        study("mine.py:Parcels", *flags, WILD, steps=100, seeds=1)
    assert list(summary("run")["score"]) == ["natural", "random"] and Path("run/table.md").exists()
    assert len(summary("run")["failed"]) == 2

    file.write_text(file.read_text().replace("[9]", "[0]"))
    found = study("mine.py:Parcels", *flags, steps=100, seeds=1)
    assert found["score"]["mine"] == [10] and found["failed"] == []

    file.write_text(file.read_text().replace("observation[0]", "(observation[0] + 1) % 3"))
    main(["resume", "run", "--jobs", "1", "--arms", "wild: learning_rate=0.01"])
    assert summary("run")["score"]["mine"] == [0] and "wild" in summary("run")["score"]


def test_a_signal_in_one_process_waits_for_a_safe_place(monkeypatch):
    learn, steps = DeepQNetwork.learn, []

    def signalled(agent, explain):
        steps.append("before")
        signal.raise_signal(signal.SIGINT)
        steps.append("after")
        return learn(agent, explain)

    monkeypatch.setattr(DeepQNetwork, "learn", signalled)
    with pytest.raises(SystemExit, match="130"):
        study(f"{TROUBLES}:Parcels", "--hidden", "4")
    assert steps == ["before", "after"]


@pytest.mark.slow
def test_a_run_that_kills_its_worker_is_named_and_the_rest_are_reported():
    beside_the_troubles("def kills(observation):\n    os._exit(1)")
    flags = "--arms natural --baseline mine.py:kills --steps 40 --seeds 1 --jobs 2 --out run"
    with pytest.raises(SystemExit, match="1"):
        main(f"study mine.py:Parcels {flags}".split())
    assert [x["run"] for x in summary("run")["failed"]] == ["seed 0, kills"]
    assert list(summary("run")["score"]) == ["natural", "random"]


@pytest.mark.slow
def test_no_worker_outlives_a_killed_parent():
    process = start(*"double --task frozenlake --steps 9000000 --jobs 2".split())
    wait_for(
        lambda: (
            sum("Loky" in str(x.cmdline()) for x in psutil.Process(process.pid).children(True)) >= 2
        )
    )
    workers = psutil.Process(process.pid).children(True)
    time.sleep(2)
    process.kill()
    process.wait()
    wait_for(
        lambda: not any(x.is_running() and x.status() != psutil.STATUS_ZOMBIE for x in workers), 20
    )


@pytest.mark.slow
def test_a_worker_with_several_threads_gives_the_same_numbers_on_the_cluster():
    distributed = pytest.importorskip("distributed")
    beside_the_troubles("""
        class Where(Parcels):
            def step(self, action):
                return *super().step(action)[:3], {"process": os.getpid() / 10}
    """)
    flags = "--arms natural --hidden 4 --steps 300 --seeds 2"
    main(f"study mine.py:Where {flags} --jobs 1 --out here".split())
    options = dict(
        n_workers=1, threads_per_worker=3, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    )
    with distributed.LocalCluster(**options) as cluster:
        main(
            f"study mine.py:Where {flags} --cluster {cluster.scheduler_address} --out there".split()
        )
    here, there = summary("here"), summary("there")
    assert here["score"] == there["score"]
    assert round(there["measures"]["process"]["natural"][0]) != psutil.Process().pid
