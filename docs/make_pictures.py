"""Remake the manual's pictures by running the commands that its pages show.

    uv run docs/make_pictures.py [NAME...]

The picture NAME.FILE is the file FILE of the page's command that ends in `--out runs/NAME`. The
others are `q`, `toggle`, `classroom` (all the window's; it needs Xvfb and xdotool), `graph`
(needs Chromium), and those of the long benchmarks `pong`, `atari`, `pixel_bias` and `book_run`.
Runs are kept in runs/pictures; delete that folder after changing the code.
"""

import os
import re
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

from pages import PAGES, ROOT, blocks, command_named, save_files
from PIL import Image
from screenshots import classroom, graph

from dqnlab.__main__ import main

PICTURES, WORK = ROOT / "docs/pictures", ROOT / "runs/pictures"


def from_a_command(name: str, files: set[str]) -> None:
    if not Path("runs", name, "summary.json").exists():
        main([*command_named(name), "--no-show"])
    for file in files:
        keep(Path("runs", name, file), f"{name}.{file}")


def benchmark(part: str) -> None:
    """It draws the picture of its own name."""
    scoreboard = [sys.executable, ROOT / "benchmarks/scoreboard.py"]
    subprocess.run([*scoreboard, part, "--out", "."], check=True)


def pong() -> None:
    benchmark("pong")
    Path("pong.gif").unlink(missing_ok=True)
    main(["play", "pong/10", "--record", "pong.gif", "--steps", "250"])
    shutil.copy("pong.gif", PICTURES)


def toggle() -> None:
    for name in ("natural", "double"):
        from_a_command(name, set())
    Path("runs/toggle.png").unlink(missing_ok=True)
    main([*command_named("toggle.png"), "--no-show"])
    keep(Path("runs/toggle.png"), "toggle.png")


def q() -> None:
    """The README's own code draws it."""
    exec(next(x.code for x in blocks(ROOT / "README.md") if x.language == "python"), {})
    keep(Path("q.png"), "q.png")


def keep(source: Path, name: str) -> None:
    """With 256 colours, a plot looks the same and is a third of the size."""
    image = Image.open(source).convert("RGB")
    image.quantize(256, Image.Quantize.FASTOCTREE).save(PICTURES / name, optimize=True)


if __name__ == "__main__":
    WORK.mkdir(parents=True, exist_ok=True)
    os.chdir(WORK)
    shutil.copytree(ROOT / "examples", ".", dirs_exist_ok=True)
    save_files()
    wanted: dict[str, set[str]] = {}
    for page in PAGES:
        for name, file in re.findall(r"pictures/([\w-]+)\.([\w.-]+)\)", page.read_text("utf-8")):
            wanted.setdefault(name, set()).add(file)
    del wanted["by-hand"], wanted["both"]  # `classroom` takes them
    special = {
        "pong": pong,
        "toggle": toggle,
        "q": q,
        "classroom": lambda: classroom(PICTURES),
        "graph": lambda: graph(PICTURES),
        **{part: partial(benchmark, part) for part in ("atari", "pixel_bias", "book_run")},
    }
    for name in sys.argv[1:] or wanted:
        special[name]() if name in special else from_a_command(name, wanted[name])
