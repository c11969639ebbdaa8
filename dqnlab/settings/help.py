"""--help: an example, then the flags that the command is about, then the rest in groups."""

import inspect
import re
import shutil
import sys
import textwrap
from pathlib import Path
from typing import get_args, get_origin

from tyro.conf import Positional

from dqnlab.settings import source, valid
from dqnlab.settings.valid import Values

COLUMN = 24  # where a flag's meaning begins
UNSET = {int: "N", float: "X", Path: "PATH"}  # in place of a value; any other kind is TEXT


def help_text(kind: type, values: Values, whole: bool) -> str:
    """`values` are those that hold if no flag is given. `whole` gives every flag's meaning."""
    width = min(shutil.get_terminal_size().columns, 100)
    about, _, examples = (inspect.getdoc(kind) or "").partition("\n\n")
    groups = _in_groups(kind)
    shown = {x.name: _as_typed(kind, x.name, values[x.name]) for g in groups.values() for x in g}
    positional = [words for words in shown.values() if not words.startswith("--")]
    text = [
        " ".join(["usage:", Path(sys.argv[0]).name, *positional, "[FLAGS]"]),
        "",
        *textwrap.wrap(about, width),
        "",
        textwrap.indent(examples, "    "),
    ]
    is_brief = len(groups) > 1 and not whole
    for group, lines in groups.items():
        if is_brief and group:
            flags = "  ".join(shown[line.name].replace(" ", "\0") for line in lines)
            text.append(_row(group, flags, width, 12).replace("\0", " "))
            continue
        text += ["", *([group] if group else [])]
        for name, meaning, _ in lines:
            meaning = re.split(r"(?<=\.) (?=[A-Z])", meaning)[0] if is_brief else meaning
            if name == "preset" and hasattr(kind, "presets"):
                meaning += f" There are: {', '.join(['default', *kind.presets])}."
            if whole and (others := source.other_words(name)):
                meaning += f" It is also called {', '.join(map(_flag, others))}."
            text.append(_row(f"  {shown[name]}", meaning, width, COLUMN))
        text += [""] if is_brief else []
    footer = "Each flag stands with its present value, if it has one."
    if switches := [x for x in ("double_q", "show") if x in shown]:
        footer += f" To turn a switch off, write {' or '.join(_flag(f'no_{x}') for x in switches)}."
    if is_brief:
        footer += " `--help all` says what every flag means."
    text += ["", _row("", footer, width, 0)]
    return "\n".join(text)


def _in_groups(kind: type) -> dict[str, list[source.Line]]:
    """Each flag's line, from the class that explains it. A lesson's own flags come first."""
    names, lines = source.flag_names(kind), dict[str, source.Line]()
    for base in kind.__mro__[:-1]:
        for line in source.lines_of(base):
            if line.help and line.name in names:
                lines.setdefault(line.name, line)
    for name in names:
        lines.setdefault(name, source.Line(name, "", ""))
    groups: dict[str, list[source.Line]] = {"": []}
    for line in sorted(lines.values(), key=lambda line: (line.name != "double_q", line.group)):
        groups.setdefault(line.group, []).append(line)
    return groups


def _as_typed(kind: type, name: str, value: object) -> str:
    """The flag with its present value."""
    plain, *marks = valid.parts_of(valid.declarations(kind)[name][0])
    if Positional in marks:
        return name.upper()
    if plain is bool:
        return f"{_flag(name)} ({'on' if value else 'off'})"
    if value is None or value == ():
        is_list = get_origin(plain) is tuple
        word = UNSET.get(get_args(plain)[0] if is_list else plain, "TEXT")  # type: ignore[arg-type]
        return f"{_flag(name)} {word}..." if is_list else f"{_flag(name)} {word}"
    return f"{_flag(name)} {as_words(value)}"


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def as_words(value: object) -> str:
    if isinstance(value, tuple):
        return " ".join(map(as_words, value))
    return f"{value:g}" if isinstance(value, float) else str(value)


def _row(left: str, right: str, width: int, column: int) -> str:
    """Two columns. A long entry on the left gets a line to itself."""
    above, left = ([left], "") if len(left) >= column > 0 else ([], left)
    wrapper = textwrap.TextWrapper(width, left.ljust(column), " " * column, break_on_hyphens=False)
    lines = wrapper.wrap(right)
    return "\n".join([*above, *lines]) or left
