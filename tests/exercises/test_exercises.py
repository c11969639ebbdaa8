"""Each answer and each mistake is written here as a reader would type it into the gap."""

import re
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest

import run_maze
from dqnlab.__main__ import main
from dqnlab.exercises.bugs import BUGS, train_with
from dqnlab.exercises.checking import GAPS
from dqnlab.exercises.questions import EXERCISES

GAP = "    raise NotImplementedError\n"
RIGHT = {
    "q_learning": "t = r + (0 if terminated else gamma * max(Q[s_]))\n"
    "Q[s, a] = Q[s, a] + alpha * (t - Q[s, a])\nreturn Q[s, a]",
    "epsilon_greedy": "if rng.random() > e_greedy:\n    return rng.integers(len(q))\n"
    "return np.argmax(q)",
    "replay_ring": "memory[count % len(memory)] = row\nreturn count + 1",
    "target": "return r + gamma * q_next.max(axis=1) * (1 - terminated)",
    "replace_op": "return [t.assign(e) for t, e in zip(target_params, eval_params)]",
    "double_target": "a = q_eval_next.argmax(axis=1)\n"
    "return r + gamma * q_next[np.arange(len(r)), a] * (1 - terminated)",
}
# What is changed in the right code, and words that must then be in the message.
MISTAKES = {
    "q_learning": [
        ("0 if terminated", "0 if False", "ending is ignored"),
        ("if terminated", "if not terminated", "wrong way round"),
        ("gamma * ", "", "discount is missing"),
        ("max(", "np.argmax(", "argmax"),
        ("Q[s_]", "Q[s]", "old state"),
        ("max(Q[s_])", "Q[s_, a]", "repeats the action"),
        ("alpha * ", "", "all the way"),
        ("(t - Q[s, a])", "t", "adds the target itself"),
        ("t - Q[s, a]", "Q[s, a] - t", "moves away"),
        ("= Q[s, a] + ", "= ", "change alone"),
    ],
    "epsilon_greedy": [
        (">", "<", "wrong way round"),
        ("> e_greedy", "> 1", "never explores"),
        ("> e_greedy", ">= 0", "always explores"),
        ("argmax", "argmin", "smallest"),
        ("len(q)", "len(q) - 1", "last action"),
        ("integers(len(q))", "choice(np.argsort(q)[:-1])", "leaves out the best"),
    ],
    "replay_ring": [
        ("[count %", "[(count + 1) %", "begins at place 1"),
        ("len(memory)", "(len(memory) - 1)", "last place"),
        ("memory[count % len(memory)]", "if count < len(memory): memory[count]", "thrown away"),
        ("count % len(memory)", "min(count, len(memory) - 1)", "same place"),
        ("count + 1", "count", "never rises"),
        ("count + 1", "(count + 1) % len(memory)", "goes round too"),
        ("memory[count % len(memory)] = row", "np.append(memory, row)", "does not change"),
    ],
    "target": [
        (" * (1 - terminated)", "", "ending is ignored"),
        ("1 - terminated", "terminated", "wrong way round"),
        ("r + gamma", "r * ~terminated + gamma", "last reward is lost"),
        ("gamma * ", "", "discount is missing"),
        ("r + gamma", "r * gamma ** ~terminated + gamma", "discounted too"),
        ("axis=1", "", "whole batch"),
        ("max", "argmax", "argmax"),
        ("max", "mean", "mean"),
    ],
    "replace_op": [
        ("t.assign(e)", "e.assign(t)", "backward"),
        ("t.assign(e)", "e", "Nothing is copied"),
        (")]", ")][0]", "first variable"),
        (")]", ")][-1]", "last variable"),
    ],
    "double_target": [
        ("a = q_eval_next", "a = q_next", "natural target"),
        ("* q_next", "* q_eval_next", "both picks and values"),
        ("a = ", "q_next, q_eval_next = q_eval_next, q_next\na = ", "swapped"),
        (" * (1 - terminated)", "", "ending is ignored"),
        ("1 - terminated", "terminated", "wrong way round"),
        ("gamma * ", "", "discount is missing"),
        ("np.arange(len(r))", ":", "whole columns"),
    ],
}
SLIPS = [
    ("q_learning", "return Q[s, a]", "", "returns nothing"),
    ("q_learning", "t = r", "t == r", "NameError in line"),
    ("q_learning", "t = r +", "t = r + + =", "SyntaxError"),
    ("q_learning", "t = r", "print('r is', r)\nt = 2 * r", "It printed: r is 1.0"),
    ("epsilon_greedy", "argmax", "max", "That is a Q value"),
    ("epsilon_greedy", "len(q)", "len(q) + 1", "from 0 to 3"),
    ("replay_ring", " % len(memory)", "", "past the end"),
    ("target", "(1 - terminated)", "(0 if terminated else 1)", "np.where"),
    ("target", "axis=1", "axis=1, keepdims=True", "shape (3, 3)"),
    (
        "target",
        "r +",
        "2 * r +",
        "Yours gives [1.8, 2.0, -1.9], and the answer is [1.8, 1.0, -1.4]",
    ),
    ("replace_op", "return", "", "returns nothing"),
]


def filled(name, code, folder=".", **how):
    file, gap = Path(folder, f"{name}.py"), (GAPS / f"{name}.py").read_text("utf-8")
    assert GAP in gap
    file.write_text(gap.replace(GAP, textwrap.indent(code.strip(), "    ") + "\n"), **how)
    return file


@pytest.mark.slow
def test_the_command_writes_the_gaps_checks_them_and_keeps_the_readers_work(capsys):
    main(["exercises"])
    assert capsys.readouterr().out.count("to do  ") == len(RIGHT) == len(EXERCISES)
    for name, code in RIGHT.items():  # as Notepad saves them
        filled(name, code + "  # 完成", "exercises", encoding="utf-8-sig", newline="\r\n")
    command = [sys.executable, "-m", "dqnlab", "exercises"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "6 of 6 are right" in done.stdout and done.stderr == ""
    errors = [float(x) for x in re.findall(r"largest error is (\S+)\.\n", done.stdout)]
    assert len(errors) == 3 and max(errors) < 0.05
    filled("target", "return r", "exercises")
    with pytest.raises(SystemExit):
        main(["exercises"])
    assert "5 of 6" in capsys.readouterr().out


def test_the_answers_give_the_numbers_that_the_files_promise():
    answer, A = {name: x.answer for name, x in EXERCISES.items()}, np.array
    assert answer["q_learning"](A([[0.2, 0], [0.5, 2]]), 0, 0, 1, 1, False, 0.9, 0.1) == (
        pytest.approx(0.46)
    )
    targets = answer["target"](A([0, 1]), A([[0.5, 2], [3, 1]]), A([False, True]), 0.9)
    assert targets == pytest.approx([1.8, 1])
    assert answer["double_target"](A([0]), A([[0.7, 0.1]]), A([[0.5, 2]]), A([False]), 0.9) == 0.45


@pytest.mark.parametrize("name", EXERCISES)
def test_each_usual_mistake_is_named(name):
    named = set()
    for old, new, words in MISTAKES[name]:
        assert old in RIGHT[name]
        state, why = EXERCISES[name].mark(filled(name, RIGHT[name].replace(old, new)))
        assert state == "wrong" and words in why.splitlines()[0], (new, why)
        named.add(why.splitlines()[0])
    assert named == set(EXERCISES[name].mistakes)


@pytest.mark.parametrize(("name", "old", "new", "words"), SLIPS)
def test_other_slips_get_a_plain_message(name, old, new, words):
    state, why = EXERCISES[name].mark(filled(name, RIGHT[name].replace(old, new)))
    assert state == "wrong" and words in why and "Traceback" not in why


@pytest.mark.slow
@pytest.mark.parametrize("name", BUGS)
def test_each_planted_fault_shows_the_signs_that_we_describe_and_not_anothers(name):
    log, _ = train_with(BUGS[name], run_maze.LESSON, seed=1)
    assert [other for other, shows in signs(log).items() if shows] == [name]


def signs(log):
    q, earned = log.judge.values(log.agent)
    curve = log.curves["truth"]["q"]
    stays_local, sinks = np.median(q) < 0.5, curve[20] - curve[-1] > 0.05
    return {
        "no-replace": stays_local and not sinks,
        "same-state": stays_local and sinks,
        "reversed-epsilon": abs(q - earned).max() < 0.05 and log.curves.reward_100 < 0.4,
        "no-discount": q.min() > 1 and np.ptp(q) < 0.05 * q.max(),
        "no-ending": q.max() > 1.2 and np.ptp(q) > 0.2 * q.max(),
    }


def test_a_bug_is_drawn_and_a_guess_is_judged(capsys):
    main("exercises --bug 2".split())
    assert len(list(Path("exercises").glob("bug-2-*.png"))) == 2
    main("exercises --bug 2 --guess reversed-epsilon".split())
    assert "Right." in capsys.readouterr().out
    with pytest.raises(SystemExit):
        main("exercises --bug 2 --guess no-ending".split())
    assert "would look like" in capsys.readouterr().out
