"""Write the table of keywords in reference.md from their declarations."""

import dataclasses
import inspect
import re
from pathlib import Path

from dqnlab.settings import source, valid
from dqnlab.settings.keywords import Hyperparameters, Keywords
from RL_brain import DeepQNetwork

PAGE = Path(__file__).with_name("reference.md")


def keyword_table() -> str:
    meaning = {
        x.name: x.help for kind in (Hyperparameters, Keywords) for x in source.lines_of(kind)
    }
    signature = inspect.signature(DeepQNetwork.__init__).parameters.values()
    by_position = [x.name for x in signature if x.name in meaning]
    own = {x.name: x.default for x in signature if x.default is not x.empty}
    defaults = {**valid.defaults(Keywords), **own}
    rows = ["| parameter | default | meaning |", "|---|---|---|"]
    for name in dict.fromkeys([*by_position, *meaning]):
        default = "" if defaults[name] is dataclasses.MISSING else f"`{defaults[name]!r}`"
        rows.append(f"| `{name}` | {default} | {meaning[name]} |")
    return "\n".join(rows) + "\n"


if __name__ == "__main__":
    old_table = re.compile(r"\| parameter \|.*\n(\|.*\n)+")
    PAGE.write_text(old_table.sub(lambda _: keyword_table(), PAGE.read_text("utf-8")), "utf-8")
