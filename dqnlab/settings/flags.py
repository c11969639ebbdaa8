"""From what a user types to the values of settings."""

import argparse
import sys
from collections.abc import Sequence
from types import NoneType
from typing import TypeVar, get_args, get_origin

import tyro

from dqnlab.errors import InputError
from dqnlab.settings import valid
from dqnlab.settings.lessons import RunSettings, Values

S = TypeVar("S", bound=RunSettings)
SWITCH_WORDS = {"true": True, "on": True, "1": True, "false": False, "off": False, "0": False}


def parse(kind: type[S], argv: Sequence[str] | None) -> S:
    """The settings on a command line."""
    return kind(**typed(kind, sys.argv[1:] if argv is None else argv))


def typed(kind: type[RunSettings], argv: Sequence[str]) -> Values:
    """Only the settings that a command line names. The others are the preset's to choose."""
    first = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    first.add_argument("--preset", default="default")
    default = kind(preset=first.parse_known_args(argv)[0].preset)  # for --help to show
    parsed = vars(tyro.cli(kind, args=argv, default=default))
    flags = {word[2:].split("=")[0].replace("-", "_") for word in argv if word.startswith("--")}
    return {
        name: value
        for name, value in parsed.items()
        if {name, f"no_{name}"} & flags or value != vars(default)[name]  # or it is positional
    }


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
