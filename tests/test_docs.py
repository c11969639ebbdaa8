"""The manual cannot rot: its commands and code run, and its quotations and links hold."""

import io
import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest
from helpers import ROOT, summary

from dqnlab import api
from dqnlab.__main__ import main

pages = runpy.run_path(str(ROOT / "docs/pages.py"))
CHINESE = ROOT / "README.zh-CN.md"


def shortened(words):
    """The same command with less to do. Of two values for a flag, the later counts."""
    command, line = words[0], " ".join(words)
    if command == "play":
        return [*words, "--steps", "5"]
    if command in ("evaluate", "export"):
        return words + "--episodes 2 --jobs 1".split() * (command == "evaluate")
    if command == "study":
        return [*words, *"--steps 100 --hidden 4 --seeds 1 --jobs 1 --time-limit 20".split()]
    if "--measure" in words:
        return words
    if command == "resume":
        return (
            [*words, "--seeds", "2", "--jobs", "1"]
            if "--seeds" in words
            else [*words, "--steps", "400"]
        )
    if command in ("plot", "exercises") or {"max-of-noise", "maximization-bias"} & set(words):
        return words
    less = ["--steps", "200"] + ([] if "frozenlake" in words else ["--learn-after", "180"])
    less += ["--games", "1"] if "pong" in words else []
    less += ["--seeds", "1", "--jobs", "1"] if command == "double" else []
    return [*words, *less, *([] if "discount" in line else ["--reward-decay", "0.5"])]


def commands(page):
    lines = [
        line for x in pages["blocks"](page) if x.language == "sh" for line in x.code.splitlines()
    ]
    return [shlex.split(line, comments=True) for line in lines]


def test_the_chinese_readme_has_the_english_ones_commands():
    assert commands(CHINESE) == commands(ROOT / "README.md") != []
    assert pages["blocks"](CHINESE)[0] == pages["blocks"](ROOT / "README.md")[0]


@pytest.mark.slow
@pytest.mark.parametrize("page", [x for x in pages["PAGES"] if x != CHINESE], ids=lambda x: x.stem)
def test_a_pages_commands_and_code_run(page, monkeypatch, tmp_path, short_games):
    monkeypatch.setattr("sys.stdin", io.StringIO())
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr("dqnlab.measure.judge.Judge.scored_episodes", 2)
    shutil.copytree(ROOT / "examples", ".", dirs_exist_ok=True)
    names = {}
    for role, name, language, code in pages["blocks"](page):
        assert language in ("sh", "python", "console", "text", "math")
        if role == "from":
            source = "".join((ROOT / name).read_text("utf-8").split())
            lines = code.removeprefix(f"# From {name}\n").splitlines()
            assert all("".join(line.split()) in source for line in lines), code
        elif role == "file":
            Path(name).write_text(code, "utf-8")
        elif language == "python":
            exec(code.replace("steps=1_000,", "steps=100, time_limit=20, jobs=1,"), names)
        elif language == "sh":
            for line in code.splitlines():
                words = shlex.split(line.removeprefix("uv run "), comments=True)
                assert words[0] == "dqnlab"
                main(shortened(words[1:]))


@pytest.mark.parametrize("page", pages["PAGES"], ids=lambda page: page.stem)
def test_a_pages_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", x.lower()).replace(" ", "-") for x in headings]


@pytest.mark.slow
def test_the_drone_example_trains_and_has_a_rule_that_lands():
    drone = ROOT / "examples/drone.py"
    main(["train", f"{drone}:Drone", *"--steps 300 --out run".split()])
    main(["evaluate", "run", "--baseline", f"{drone}:nearest_first", "--out", "seen"])
    assert set(summary("seen")["measures"]["landed"]["nearest_first"]) == {1}


def test_ci_calls_the_readmes_test_command():
    command = "python3 -m pip install -qU --target .uv uv && .uv/bin/uv run --group dev pytest\n"
    assert all(
        command in (ROOT / x).read_text("utf-8")
        for x in ("README.md", "README.zh-CN.md", ".ci/run")
    )


@pytest.mark.slow
@pytest.mark.longest
def test_the_notebook_survives_every_cell_being_run_twice(monkeypatch):
    why = "Jupyter's libraries do not load, as under Wine 8"
    nbformat = pytest.importorskip("nbformat", reason=why, exc_type=ImportError)
    from nbclient import NotebookClient

    monkeypatch.delenv("MPLBACKEND")
    notebook = nbformat.read(ROOT / "docs/tour.ipynb", as_version=4)
    code = [cell.source for cell in notebook.cells if cell.cell_type == "code"]
    quick = [x.replace("SEEDS, STEPS = 5, 10_000", "SEEDS, STEPS = 2, 3_300") for x in code]
    quick = [x.replace('task="trap"', 'task="trap", steps=300, jobs=1') for x in quick]
    assert quick != code
    notebook.cells = [nbformat.v4.new_code_cell(source) for source in quick for _ in range(2)]
    NotebookClient(notebook, timeout=300).execute()
    outputs = [output for cell in notebook.cells for output in cell.outputs]
    assert sum("image/png" in output.get("data", {}) for output in outputs) >= 2 * 3
    assert "<td>absolute</td>" in outputs[-1]["data"]["text/html"]
    assert any("natural minus double" in output.get("text", "") for output in outputs)


def test_the_reference_lists_the_keywords_as_they_are_declared():
    table = runpy.run_path(str(ROOT / "docs/make_reference.py"))["keyword_table"]()
    assert table in (ROOT / "docs/reference.md").read_text("utf-8"), "run docs/make_reference.py"


def test_the_lessons_import_only_names_that_the_reference_describes():
    reference = (ROOT / "docs/reference.md").read_text("utf-8")
    assert [name for name in api.__all__ if f"`{name}" not in reference] == []
    for script in ROOT.glob("run_*.py"):
        modules = re.findall(r"^from (dqnlab\S*) import", script.read_text("utf-8"), re.M)
        assert modules == ["dqnlab.api"]
