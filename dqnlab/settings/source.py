"""A class of settings as it is written: its lines, the help under each, and its headings."""

import ast
import dataclasses
import difflib
import functools
import inspect
import re
import textwrap
from pathlib import Path
from typing import NamedTuple

from tyro.conf import Suppress

from dqnlab.errors import InputError
from dqnlab.settings import valid

HEADING = re.compile(r"    # -- (.+)")  # it starts a group of flags in --help
# Commands have different words for these. Each takes the others' words too.
SYNONYMS = (
    ("reward_decay", "discount", "gamma"),
    ("learning_rate", "lr"),
    ("replace_target_iter", "replace_interval"),
    ("env", "task"),
    ("stop_above", "reward"),
    ("actions", "n_actions"),
)


class Line(NamedTuple):
    name: str
    help: str
    group: str  # empty for those above the first heading


@functools.cache
def lines_of(kind: type) -> list[Line]:
    """The assignments in the class's own body. A class from a notebook has no source, so none."""
    try:
        source = textwrap.dedent(inspect.getsource(kind))
        body = ast.parse(source).body[0].body  # type: ignore[attr-defined]
    except (OSError, TypeError, SyntaxError):
        return []
    found = []
    for line, after in zip(body, [*body[1:], None], strict=True):
        target = line.targets[0] if isinstance(line, ast.Assign) else getattr(line, "target", None)
        if isinstance(target, ast.Name):
            said = getattr(after.value, "value", "") if isinstance(after, ast.Expr) else ""
            headings = HEADING.findall("\n".join(source.splitlines()[: line.lineno]))
            found.append(Line(target.id, " ".join(str(said).split()), "".join(headings[-1:])))
    return found


def adopt_lines(kind: type, init: bool) -> None:
    """Make a new class of settings a dataclass, in which `double_q = True` needs no annotation."""
    for name in vars(kind).keys() & set(flag_names(kind)):
        kind.__annotations__.setdefault(name, kind.__dataclass_fields__[name].type)  # type: ignore[attr-defined]
    kind.__doc__ = inspect.getdoc(kind)
    fields = {name: x for name, x in vars(kind).items() if isinstance(x, dataclasses.Field)}
    dataclasses.dataclass(kind, kw_only=True, init=init)
    for name, field in fields.items():  # put back, since the script may say @dataclass as well
        setattr(kind, name, field)


def flag_names(kind: type) -> list[str]:
    """The settings that a user may give. Others are only saved."""
    hints = valid.declarations(kind)
    return [name for name in hints if Suppress not in valid.parts_of(hints[name][0])]


def script_classes(kind: type) -> list[type]:
    """Those of the class and its bases that are not dqnlab's own."""
    return [x for x in kind.__mro__[:-1] if not x.__module__.startswith("dqnlab.")]


def refuse_idle_lines(kind: type) -> None:
    """A line of a script that would change nothing is a mistake."""
    for script in script_classes(kind):
        written = [line.name for line in lines_of(script)]
        for name, value in vars(script).items():
            if written.count(name) > 1:
                raise InputError(
                    f"{script.__name__} sets {name} more than once, and Python would keep only "
                    "the last value. Delete all but one of those lines."
                )
            is_a_value = not (name.startswith("_") or hasattr(value, "__get__"))
            if is_a_value and name not in ("presets", *inspect.get_annotations(script)):
                raise InputError(
                    f"{script.__name__} has a line for {name}, but there is no such setting. "
                    + _advice(name, value, flag_names(kind))
                )


def refuse_stray_lines(kind: type, script: Path) -> None:
    """So is a line such as `double_q = True` outside the class, if nothing reads it."""
    nodes = list(ast.walk(ast.parse(script.read_bytes() if script.is_file() else "")))
    read = {x.id for x in nodes if isinstance(x, ast.Name) and isinstance(x.ctx, ast.Load)}
    unread = set(flag_names(kind)) - read
    bodies = [x.body for x in nodes if isinstance(x, ast.Module | ast.FunctionDef)]
    for line in (line for body in bodies for line in body if isinstance(line, ast.Assign)):
        name = ast.unparse(line.targets[0])
        if name in unread and isinstance(line.value, ast.Constant):
            raise InputError(
                f"Line {line.lineno} of the script, `{ast.unparse(line)}`, would change nothing. "
                f"Move it into the class {kind.__name__}."
            )


def _advice(name: str, value: object, names: list[str]) -> str:
    word = own_word(name.lower().replace("epsilon", "e_greedy"), names)
    if meant := difflib.get_close_matches(word, names, 1, 0.75):
        return f"Did you mean {meant[0]}?"
    return (
        f"To add one, give its type, as in `{name}: {type(value).__name__} = {value!r}`, and use "
        f"settings.{name} in your code."
    )


def other_words(name: str) -> list[str]:
    return [word for words in SYNONYMS if name in words for word in words if word != name]


def own_word(name: str, names: list[str]) -> str:
    """The one of `names` that means the same as `name`, or else `name` itself."""
    return next((word for word in (name, *other_words(name)) if word in names), name)
