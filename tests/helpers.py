import csv
import dataclasses
import io
import json
import os
import runpy
import shutil
import signal
import subprocess
import sys
import textwrap
import time
from pathlib import Path
from unittest import mock

import gymnasium
import numpy as np
import pytest
from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader
from tensorboard.compat.proto.event_pb2 import Event

from dqnlab.__main__ import main

ROOT = Path(__file__).parent.parent
TAXI = next(name for name in gymnasium.registry if name.startswith("Taxi-"))  # v3 or v4
CTRL_C = getattr(signal, "CTRL_BREAK_EVENT", signal.SIGINT)
AS_WRITTEN, MORE = ROOT / "tests/problems/as_written.py", ROOT / "tests/problems/more_habits.py"
TROUBLES = ROOT / "tests/problems/troubles.py"


def params(agent, net="eval_net"):
    return agent.sess.graph.get_collection(f"{net}_params")


def weights(agent, net="eval_net"):
    return agent.sess.run(params(agent, net))


def same(first, second):
    return all(np.array_equal(a, b) for a, b in zip(first, second, strict=True))


def answer_always(agent, net, values):
    """Make a net give these Q values whatever it sees."""
    *_, w, b = params(agent, net)
    with agent.sess.graph.as_default():
        w.load(np.zeros(w.shape), agent.sess)
        b.load(values, agent.sess)


def fill(agent, steps=60, seed=0):
    """Store a wandering episode with some endings."""
    rng = np.random.default_rng(seed)
    s = rng.normal(size=agent.n_features)
    for _ in range(steps):
        s_ = rng.normal(size=agent.n_features)
        agent.store_transition(
            s, rng.integers(agent.n_actions), rng.normal(0, 2), s_, rng.random() < 0.2
        )
        s = s_
    return agent


def summary(folder):
    return json.loads(Path(folder, "summary.json").read_bytes())


def train(name, flags="", out="run", file=AS_WRITTEN):
    """`dqnlab train` on a class of that file, for 4,000 steps unless the flags say otherwise."""
    main(["train", f"{file}:{name}", "--steps", "4000", *flags.split(), "--out", out])
    return summary(out)


def study(env, *flags, steps=2000, seeds=2):
    main(["study", env, *flags, *f"--steps {steps} --seeds {seeds} --jobs 1 --out run".split()])
    return summary("run")


def write(files):
    """The user's files, by their paths."""
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(textwrap.dedent(text), "utf-8")


def beside_the_troubles(text):
    """mine.py, which has every name of troubles.py."""
    shutil.copy(TROUBLES, ".")
    write({"mine.py": "from troubles import *\n" + textwrap.dedent(text)})
    return Path("mine.py")


def copy_of(script, *edits, name="mine.py"):
    """A learner's copy of one of our files, with each (old, new) edit made in it."""
    source = (ROOT / script).read_text("utf-8")
    for old, new in edits:
        assert source.count(old) == 1, old
        source = source.replace(old, new)
    Path(name).write_text(source, "utf-8")
    return name


def run_script(file, flags):
    """As `python FILE FLAGS` would, but in this process."""
    with mock.patch.object(sys, "argv", [file, *flags.split()]):
        runpy.run_path(file, run_name="__main__")


def made(file, name):
    """A new instance of a problem in that file."""
    with mock.patch.object(sys, "path", [str(file.parent), *sys.path]):
        return runpy.run_path(str(file))[name]()


def settings_of(script, words):
    """The settings that a lesson's loop gets from these words of a `dqnlab` command."""

    class Seen(BaseException): ...

    def train(settings, log):
        raise Seen(settings)

    lesson = dataclasses.replace(script.LESSON, train=train)
    with mock.patch.object(script, "LESSON", lesson), pytest.raises(Seen) as seen:
        main(words.split())
    return seen.value.args[0]


def archived(file):
    """An .npz file's data, read as docs/runs.md describes it."""
    with np.load(file) as entries:
        header = json.loads(
            entries["header"].tobytes(),
            object_hook=lambda x: entries[x["array"]] if list(x) == ["array"] else x,
        )
    return header["data"]


def exported(agent):
    """The file that `dqnlab export` makes of it."""
    agent.save("exported.npz")
    main("export exported.npz exported.onnx".split())
    return "exported.onnx"


def events(folder):
    """What TensorBoard reads. On Windows, its own reader fails in a Chinese folder."""
    (file,) = Path(folder).glob("events.out.tfevents.*")
    if os.name != "nt":
        return list(LegacyEventFileLoader(str(file)).Load())
    data, found = io.BytesIO(file.read_bytes()), []
    while header := data.read(12):  # a length and its checksum; then the event and its checksum
        found.append(Event.FromString(data.read(int.from_bytes(header[:8], "little") + 4)[:-4]))
    return found


def rows(folder, table, without=("seconds", "speed")):
    with Path(folder, f"{table}.csv").open(encoding="utf-8-sig") as file:
        return [{k: v for k, v in row.items() if k not in without} for row in csv.DictReader(file)]


def outcome(folder):
    """Everything about a run that its seed fixes."""
    agent = archived(Path(folder, "checkpoint.npz"))["agent"]
    numbers = agent.get("variables") or {"q": agent["q"]}
    return {
        "numbers": {name: value.tobytes() for name, value in numbers.items()},
        "costs": agent["cost_his"].tobytes(),
        "rng": agent["rng"],
        "tables": [rows(folder, name) for name in ("episodes", "learning", "truth", "tests")],
        "summary": {k: v for k, v in summary(folder).items() if k != "seconds"},
    }


def start(*arguments, **options):
    """`python -m dqnlab ...` in a process of its own."""
    pipes = dict(
        stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    )
    if os.name == "nt":  # so that it can be sent a Ctrl-Break of its own
        pipes["creationflags"] = subprocess.CREATE_NEW_PROCESS_GROUP
    command = [sys.executable, "-m", "dqnlab", *arguments, "--no-show"]
    return subprocess.Popen(command, encoding="utf-8", **{**pipes, **options})


def send(process, sign):
    try:
        process.send_signal(sign)
    except OSError as error:
        if getattr(error, "winerror", None) not in (6, 12):
            raise
        process.kill()
        pytest.skip("Ctrl-Break needs a console, and Wine has none")


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)
