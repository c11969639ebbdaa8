"""The code blocks of the manual's pages, for the tests and for making the pictures."""

import re
import shlex
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
PAGES = sorted([*ROOT.glob("README*.md"), *ROOT.glob("docs/**/*.md")])
BLOCK = re.compile(r"^(?:<!-- (file|from): (\S+) -->\n)?```(\w+)\n(.*?)^```", re.M | re.S)


class Block(NamedTuple):
    role: str  # "file": the reader saves it. "from": it quotes our source. "": it is run.
    name: str
    language: str  # "sh" and "python" are run; "console", "text" and "math" are not
    code: str


def blocks(page: Path) -> list[Block]:
    return [Block(*found) for found in BLOCK.findall(page.read_text(encoding="utf-8"))]


def command_named(name: str) -> list[str]:
    """The arguments of the command that ends in `--out runs/NAME`."""
    lines = (line for page in PAGES for block in blocks(page) for line in block.code.splitlines())
    command = next(line for line in lines if line.endswith(f"--out runs/{name}"))
    return shlex.split(command.removeprefix("uv run dqnlab "))


def save_files() -> None:
    """Write the files that the pages ask the reader to save, in the current folder."""
    for block in (block for page in PAGES for block in blocks(page) if block.role == "file"):
        Path(block.name).write_text(block.code, "utf-8")
