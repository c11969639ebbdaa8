"""Write the table of keywords in reference.md from their declarations."""

import ast
import dataclasses
import inspect
import itertools
import re
from pathlib import Path

from dqnlab.settings import keywords
from RL_brain import DeepQNetwork

PAGE = Path(__file__).with_name("reference.md")


def keyword_table() -> str:
    meaning = {}
    for kind in reversed(keywords.Keywords.__mro__[:3]):
        body = ast.parse(inspect.getsource(kind)).body[0].body
        for field, after in itertools.pairwise(body):
            if isinstance(field, ast.AnnAssign):
                meaning[field.target.id] = " ".join(after.value.value.split())
    defaults = {field.name: field.default for field in dataclasses.fields(keywords.Keywords)}
    by_position = [name for name in inspect.signature(DeepQNetwork).parameters if name in meaning]
    rows = ["| parameter | default | meaning |", "|---|---|---|"]
    for name in dict.fromkeys([*by_position, *meaning]):
        default = "" if defaults[name] is dataclasses.MISSING else f"`{defaults[name]!r}`"
        rows.append(f"| `{name}` | {default} | {meaning[name]} |")
    return "\n".join(rows) + "\n"


if __name__ == "__main__":
    old_table = re.compile(r"\| parameter \|.*\n(\|.*\n)+")
    PAGE.write_text(old_table.sub(lambda _: keyword_table(), PAGE.read_text("utf-8")), "utf-8")
