"""The code blocks of the manual's pages, for the tests and for making the pictures."""

import re
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
PAGES = sorted([*ROOT.glob("README*.md"), *ROOT.glob("docs/**/*.md")])
BLOCK = re.compile(r"^(?:<!-- (file|from): (\S+) -->\n)?```(\w+)\n(.*?)^```", re.M | re.S)


class Block(NamedTuple):
    role: str  # "file": the reader saves it. "from": it quotes our source. "": it is run.
    name: str
    language: str  # "sh" and "python" are run; "console" and "text" are not
    code: str


def blocks(page: Path) -> list[Block]:
    return [Block(*found) for found in BLOCK.findall(page.read_text(encoding="utf-8"))]
