"""Living in other people's programs, shells and operating systems."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import outcome, rows, start, summary

from dqnlab import system
from dqnlab.__main__ import main
from RL_brain import DeepQNetwork

GUEST = """
import gc, logging, os, sys
{first}
before = dict(os.environ), gc.get_freeze_count()
from RL_brain import DeepQNetwork
agent = DeepQNetwork(2, 1)
agent.store_transition([0], 0, 1, [0], True)
agent.learn()

import tensorflow as tf
ours = ("TF_CPP_MIN_LOG_LEVEL", "TF_OVERRIDE_GLOBAL_THREADPOOL", "TF_FORCE_GPU_ALLOW_GROWTH")
assert os.environ.get(ours[0]) in (None, "1") and not set(ours[1:]) & set(os.environ)
assert gc.isenabled() and gc.get_freeze_count() == before[1]
assert tf.get_logger().getEffectiveLevel() <= logging.WARNING and not tf.get_logger().filters
assert tf.executing_eagerly() and tf.config.threading.get_intra_op_parallelism_threads() == 0
assert sys.modules.get("keras.src.optimizers", "absent") is not None

import keras, numpy as np
model = keras.Sequential([keras.Input((1,)), keras.layers.Dense(1)])
model.compile(keras.optimizers.SGD(0.1), "mse")
model.fit(np.ones((4, 1)), np.ones(4), epochs=50, verbose=0)
with tf.Graph().as_default(), tf.compat.v1.Session() as theirs:
    assert theirs.run(tf.constant(2) * 3) == 6
agent.learn()
print(round(float(model(np.ones((1, 1)))[0, 0]), 2), len(agent.cost_his))
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    "first", ["", "import tensorflow as tf; tf.ones(1) + 1"], ids=["we", "they"]
)
@pytest.mark.longest
def test_an_agent_is_a_good_guest_beside_keras_whoever_comes_first(first):
    clean = {name: x for name, x in os.environ.items() if not name.startswith("TF_")}
    command = [sys.executable, "-c", GUEST.format(first=first)]
    done = subprocess.run(
        command, env=clean, input="", capture_output=True, text=True, errors="replace"
    )
    assert done.stdout == "1.0 2\n", done.stderr


def test_gpu_memory_growth_is_asked_for_before_the_first_device_is_made(monkeypatch):
    monkeypatch.delenv("TF_FORCE_GPU_ALLOW_GROWTH", raising=False)
    seen, build = [], DeepQNetwork._build_graph
    monkeypatch.setattr(
        DeepQNetwork,
        "_build_graph",
        lambda x: seen.append(os.getenv("TF_FORCE_GPU_ALLOW_GROWTH")) or build(x),
    )
    DeepQNetwork(2, 2)
    assert seen == ["true"] and "TF_FORCE_GPU_ALLOW_GROWTH" not in os.environ


@pytest.mark.slow
def test_a_chinese_path_goes_through_a_pipe_with_no_warning():
    process = start(
        *"maze --steps 250 --out".split(),
        "张三 a",
        env={**os.environ, "PYTHONIOENCODING": "cp1252"},
    )
    printed, errors = process.communicate()
    assert (process.returncode, errors) == (0, "") and "张三 a" in printed
    assert list(Path("张三 a").glob("events.out.tfevents.*"))


@pytest.mark.slow
def test_a_command_runs_with_no_standard_streams_as_in_idle_or_pythonw():
    code = "import dqnlab.__main__ as x; "
    code += "x.main('maze --steps 250 --no-show --explain --out run'.split())"
    if os.name == "nt":
        pythonw = Path(sys.executable).with_name("pythonw.exe")
        subprocess.run([pythonw, "-c", code], creationflags=subprocess.DETACHED_PROCESS, check=True)
    else:
        subprocess.run(["sh", "-c", '"$0" -c "$1" <&- >&- 2>&-', sys.executable, code], check=True)
    assert summary("run")["steps"] == 250


def test_a_run_goes_on_while_other_programs_have_its_files_open():
    for out, steps in (("whole", "400"), ("run", "300")):
        main(["maze", "--steps", steps, "--out", out])
    held = [file.open("rb") for file in Path("run").iterdir() if file.name != ".lock"]
    main("resume run --steps 400".split())
    for file in held:
        file.close()
    assert outcome("run") == outcome("whole")


def test_files_that_a_spreadsheet_has_locked_get_stand_ins_until_it_lets_go(
    monkeypatch, capsys, figures
):
    main("maze --steps 300 --out run".split())
    before, locked = rows("run", "episodes"), {"episodes.csv", "curves.png"}

    def refusing(method, target):
        def call(*arguments, **keywords):
            if Path(arguments[target]).name in locked and (target or "w" in str(arguments[1:2])):
                raise PermissionError(13, "in use")
            return method(*arguments, **keywords)

        return call

    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", refusing(Path.open, 0))
        patch.setattr(Path, "replace", refusing(Path.replace, 1))
        patch.setattr(shutil, "copyfile", refusing(shutil.copyfile, 1))
        main("resume run --steps 900".split())
    assert "episodes (newer).csv" in capsys.readouterr().out and rows("run", "episodes") == before
    assert len(rows("run", "episodes (newer)")) == summary("run")["episodes"] > len(before)
    main("plot run --out all.png".split())
    assert len(figures[-1].axes[0].lines[0].get_xdata()) == summary("run")["episodes"]
    main("resume run --steps 950".split())
    assert not list(Path("run").glob("*newer*"))
    assert len(rows("run", "episodes")) == summary("run")["episodes"]


def test_words_are_quoted_for_the_shell_that_will_read_them():
    words = ["resume", r"C:\Users\张三\my runs", "a&b", "$x's", "runs\\a"]
    assert shlex.split(system.join(words, windows=False)) == words
    assert (
        system.join(words, windows=True)
        == r"""resume "C:\Users\张三\my runs" "a&b" '$x''s' runs\a"""
    )


@pytest.mark.skipif(os.name == "nt", reason="needs a POSIX shell")
def test_a_printed_command_works_where_dqnlab_is_not_on_the_path(monkeypatch):
    monkeypatch.setenv("PATH", "/nowhere")
    monkeypatch.delenv("UV", raising=False)
    assert subprocess.run(system.dqnlab_command("--version"), shell=True).returncode == 0
