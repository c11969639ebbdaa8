"""Break the algorithm on purpose, in a copy of the source, and see whether the tests notice."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import joblib
from common import table

ROOT = Path(__file__).resolve().parent.parent
TESTS = [f"tests/agent/test_{name}.py" for name in ("update", "memory", "class", "saving")]
BRAIN, MEMORY, PRIORITIES = "RL_brain.py", "dqnlab/agent/memory.py", "dqnlab/agent/memory.py"
MUTANTS = {
    "no terminal mask": (BRAIN, "0.0 if terminated else", "0.0 if False else"),
    "a time limit counts as an ending": (
        BRAIN,
        "0.0 if terminated else",
        "0.0 if terminated or truncated else",
    ),
    "the nets are swapped in the target": (
        BRAIN,
        "self._of_action(q_next, tf.argmax(q_eval_,",
        "self._of_action(q_eval_, tf.argmax(q_next,",
    ),
    "double Q picks at s, not s_": (
        BRAIN,
        "self.q_eval_ = self._q(x_)",
        "self.q_eval_ = self._q(x)",
    ),
    "the switch is ignored": (BRAIN, "rule = self.double_rule", "rule = self.natural_rule"),
    "the replace is skipped": (BRAIN, " % self.replace_target_iter == 0", " == 0"),
    "the replace runs backward": (BRAIN, "t.assign(e)", "e.assign(t)"),
    "the target ignores the mask": (
        BRAIN,
        "tf.where(self.legal_, self.q_next, lowest)",
        "self.q_next",
    ),
    "the loss ignores importance weights": (BRAIN, "self.weight * checks", "checks"),
    "epsilon is the chance of exploring": (BRAIN, ") < self.epsilon", ") > self.epsilon"),
    "epsilon rises past e_greedy": (
        BRAIN,
        "self.epsilon_increment, self.epsilon_max)",
        "self.epsilon_increment, 1)",
    ),
    "the dueling head is not centred": (
        BRAIN,
        "advantage - tf.reduce_mean",
        "advantage - 0 * tf.reduce_mean",
    ),
    "the n-step window is one too long": (
        MEMORY,
        "growing) == self.n_step:",
        "growing) == self.n_step + 1:",
    ),
    "n-step sums cross a time limit": (BRAIN, "bool(terminated or truncated)", "bool(terminated)"),
    "n-step rewards are not discounted": (MEMORY, "self._discount[i] * r", "r"),
    "an n-step row keeps its first mask": (
        MEMORY,
        "= stored_s_, legal_",
        "= stored_s_, self._legal_[i]",
    ),
    "empty rows are drawn": (MEMORY, "* min(self.written, self.size))", "* self.size)"),
    "importance weights are upside down": (
        PRIORITIES,
        "priority.min() / priority",
        "priority / priority.max()",
    ),
    "a new row gets priority 1": (MEMORY, "self.priorities.highest * drawable", "1.0 * drawable"),
}


def first_failure(file: str, right: str, wrong: str) -> str:
    with tempfile.TemporaryDirectory() as copy:
        for name in ("dqnlab", "tests"):
            shutil.copytree(ROOT / name, Path(copy, name))
        for module in [*ROOT.glob("*.py"), ROOT / "pyproject.toml"]:
            shutil.copy(module, copy)
        source = (ROOT / file).read_text("utf-8")
        assert source.count(right) == 1, f"{file} no longer has {right!r} once"
        Path(copy, file).write_text(source.replace(right, wrong), "utf-8")
        command = [sys.executable, "-m", "pytest", "-x", "-q", "--tb=no", *TESTS]
        environment = {**os.environ, "PYTHONPATH": copy}
        done = subprocess.run(command, cwd=copy, env=environment, capture_output=True, text=True)
    if failed := re.search(r"^FAILED \S+::(\w+)", done.stdout, re.M):
        return f"`{failed[1]}`"
    assert done.returncode == 0, done.stdout
    return "**none**"


def mutants(_: Path) -> dict[str, str]:
    work = (joblib.delayed(first_failure)(*change) for change in MUTANTS.values())
    failures = joblib.Parallel(-1, prefer="threads")(work)
    return {
        "mutants": table(["fault", "the first test to fail"], zip(MUTANTS, failures, strict=True))
    }
