"""How many lines a reader goes through to follow one update, from action to gradient."""

import ast
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def lines(file: str, statements: list[ast.stmt]) -> int:
    """Without blank lines, comments and docstrings."""
    source = (ROOT / file).read_text("utf-8").splitlines()
    code = [x for x in statements if not isinstance(getattr(x, "value", None), ast.Constant)]
    found = [line.strip() for line in source[code[0].lineno - 1 : code[-1].end_lineno]]
    return sum(bool(line) and not line.startswith("#") for line in found)


def nodes(file: str, kind: type) -> list:
    tree = ast.parse((ROOT / file).read_text("utf-8"))
    return [node for node in ast.walk(tree) if isinstance(node, kind)]


def reading(_: Path) -> dict[str, str]:
    methods = {x.name: lines("RL_brain.py", x.body) for x in nodes("RL_brain.py", ast.FunctionDef)}
    names = list(methods)
    plain = sum(map(methods.get, names[names.index("network") : names.index("learn") + 1]))
    whole = len((ROOT / "RL_brain.py").read_text("utf-8").splitlines())
    loop = lines("run_maze.py", nodes("run_maze.py", ast.For))
    return {
        "reading": f"One update is {loop + plain} lines in 2 files: {loop} in the maze's loop, and "
        f"{plain} in `RL_brain.py` from `network` to `learn`. The file has {whole} lines."
    }
