"""From what a user types to the values of settings."""

import argparse
import sys
from collections.abc import Sequence
from types import NoneType
from typing import TypeVar, get_args, get_origin

import tyro
from tyro.conf import Positional

from dqnlab.errors import InputError
from dqnlab.settings import source, valid
from dqnlab.settings.help import help_text
from dqnlab.settings.lessons import RunSettings
from dqnlab.settings.valid import Values

S = TypeVar("S", bound=RunSettings)
C = TypeVar("C")
SWITCH_WORDS = {"true": True, "on": True, "1": True, "false": False, "off": False, "0": False}


def parse(kind: type[S], argv: Sequence[str] | None) -> S:
    """A lesson's settings, from its command line."""
    return kind(**typed(kind, sys.argv[1:] if argv is None else argv))


def typed(kind: type[RunSettings], argv: Sequence[str]) -> Values:
    """Only the settings that a command line names. The others are the preset's to choose."""
    first = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    first.add_argument("--preset", default=kind.preset)
    default = kind(preset=first.parse_known_args(argv)[0].preset)
    argv = words_for(kind, argv, vars(default))
    parsed, flags = vars(tyro.cli(kind, args=argv, default=default)), set(map(_name_of, argv))
    return {
        name: value
        for name, value in parsed.items()
        if {name, f"no_{name}"} & flags or value != vars(default)[name]  # or it is positional
    }


def command(kind: type[C], argv: Sequence[str] | None) -> C:
    """The settings of any other command."""
    return tyro.cli(kind, args=words_for(kind, argv, valid.defaults(kind)))


def words_for(kind: type, argv: Sequence[str] | None, defaults: Values) -> list[str]:
    """A command line, with this command's own word for each setting. --help is answered here."""
    words = list(sys.argv[1:] if argv is None else argv)
    if "--help" in words or "-h" in words:
        print(help_text(kind, defaults, whole="all" in words))
        raise SystemExit(0)
    names, given = source.flag_names(kind), set(map(_name_of, words))
    for i, word in enumerate(words):
        name = source.own_word(_name_of(word), names)
        if name in names and name not in given:
            _, equals, value = word.partition("=")
            words[i] = f"--{name.replace('_', '-')}{equals}{value}"
    if "env" in names and Positional in valid.parts_of(valid.declarations(kind)["env"][0]):
        as_a_flag = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
        as_a_flag.add_argument("--env", nargs=1, default=[])
        found, others = as_a_flag.parse_known_args(words)
        return [*found.env, *others]
    return words


def _name_of(word: str) -> str:
    """The setting that a flag names. Any other word gives nothing."""
    return word[2:].partition("=")[0].replace("-", "_") if word.startswith("--") else ""


def read_value(kind: type[RunSettings], name: str, word: str) -> object:
    """One word as the value of a setting. A switch is on or off, and 64,64 is a list."""
    plain, *others = valid.parts_of(valid.declarations(kind)[name][0])
    try:
        if word == "None" and NoneType in others:
            return None
        return _convert(word.split(",") if get_origin(plain) is tuple else [word], plain)
    except (ValueError, KeyError):
        hint = {bool: "on or off", int: "a whole number", float: "a number"}.get(plain)  # type: ignore[call-overload]
        raise InputError(
            f"{word!r} is not a value for {name}. Write {hint or 'numbers with commas between'}."
        ) from None


def _convert(words: list[str], kind: object) -> object:
    if get_origin(kind) is not tuple:
        (word,) = words
        if kind is bool:
            return SWITCH_WORDS[word.lower()]
        return int(word) if kind is int else float(word) if kind is float else word
    parts = get_args(kind)
    if parts[-1] is not Ellipsis:
        return tuple(_convert([word], part) for word, part in zip(words, parts, strict=True))
    size = len(get_args(parts[0])) or 1
    return tuple(_convert(words[i : i + size], parts[0]) for i in range(0, len(words), size))
