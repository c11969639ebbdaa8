"""From the name of a problem to the user's own object: an id, MODULE:ID or FILE.py:NAME."""

import ast
import hashlib
import importlib
import inspect
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec, load_env_creator

from dqnlab.errors import InputError, UserCodeError

_loaded: dict[Path, ModuleType] = {}  # the users' files that have been run
_neighbours: set[str] = set()  # the modules that they imported from their own folders


def split(name: str) -> tuple[Path | None, str]:
    """FILE.py:NAME as its two parts; an id as None and itself."""
    file, _, rest = name.rpartition(":")
    if name.endswith(".py"):
        raise InputError(f"Name the class or function in the file as well: {name}:NAME")
    return (Path(file).resolve(), rest) if file.endswith(".py") else (None, name)


def read(file: Path) -> bytes:
    if not file.is_file():
        raise InputError(f"{file} does not exist. Check the path.")
    return file.read_bytes()


def fingerprint(name: str) -> str:
    """It changes when a problem's file is edited."""
    file, _ = split(name)
    return hashlib.sha256(read(file)).hexdigest() if file else ""


def code_used_by(name: str, source: bytes) -> bytes:
    """The part of a file that NAME can depend on. A new rule or comment leaves it the same."""
    try:
        statements = ast.parse(source).body
    except (SyntaxError, ValueError):
        return source
    waiting = [x for x in statements if isinstance(x, ast.FunctionDef) and not x.decorator_list]
    used, names = [x for x in statements if x not in waiting], {split(name)[1]}
    while True:
        names |= {x.id for each in used for x in ast.walk(each) if isinstance(x, ast.Name)}
        used = [x for x in waiting if x.name in names]
        waiting = [x for x in waiting if x not in used]
        if not used:
            break
    return "\n".join(ast.unparse(x) for x in statements if x not in waiting).encode()


def read_arguments(words: Sequence[str]) -> dict[str, object]:
    """KEY=VALUE pairs. A value is a Python literal, or else text."""
    arguments: dict[str, object] = {}
    for word in words:
        key, equals, text = word.partition("=")
        if not (equals and key.isidentifier()):
            raise InputError(f"--env-args takes KEY=VALUE, with no spaces, but got {word!r}.")
        try:
            arguments[key] = ast.literal_eval(text)
        except (ValueError, SyntaxError, TypeError):
            arguments[key] = text
    return arguments


def construct(name: str, arguments: dict[str, object], render_mode: str | None) -> Any:
    """A new instance. Its file is run afresh, so nothing is left over from an earlier one."""
    if not split(name)[0]:
        return _from_registry(name, arguments, render_mode)
    forget_files()
    make, label = find(name), split(name)[1]
    modes = (getattr(make, "metadata", None) or {}).get("render_modes", ())
    if render_mode in modes and accepts(make, **{"render_mode": render_mode, **arguments}):
        arguments = {"render_mode": render_mode, **arguments}
    if not accepts(make, **arguments):
        parameters = inspect.signature(make).parameters.values()
        missing = [p.name for p in parameters if p.default is p.empty and "VAR" not in p.kind.name]
        example = " ".join(f"{x}=..." for x in missing or [p.name for p in parameters][:1])
        raise InputError(
            f"{label} takes the arguments ({', '.join(p.name for p in parameters)}), but got "
            f"({', '.join(arguments)})."
            + (f" Give them as: --env-args {example}" if example else "")
        )
    return call(make, **arguments)


def forget_files() -> None:
    """The users' files will be run again when they are next needed."""
    _loaded.clear()
    while _neighbours:
        sys.modules.pop(_neighbours.pop(), None)


def find(name: str) -> Callable[..., Any]:
    """The class or function FILE.py:NAME. Two from one file share that file's variables."""
    file, label = split(name)
    if not file:
        raise InputError(f"{name!r} must have the form FILE.py:NAME.")
    found = getattr(run_file(file), label, None)
    if not callable(found):
        raise InputError(f"{file} has no class or function named {label!r}.")
    return found


def run_file(file: Path) -> ModuleType:
    """The module of a user's file. It may import the files beside it, and they may import it."""
    if file in _loaded:
        return _loaded[file]
    text = read(file)
    name = file.stem if file.stem not in sys.modules else f"users_{file.stem}"
    module = ModuleType(name)
    module.__file__ = str(file)
    before, argv = set(sys.modules), sys.argv
    sys.modules[name], sys.argv = module, [str(file)]  # the file may read flags of its own
    sys.path[:] = dict.fromkeys([str(file.parent), *sys.path])
    importlib.invalidate_caches()
    try:
        call(exec, call(compile, text, str(file), "exec"), vars(module))
    finally:
        sys.argv = argv
        _neighbours.update(x for x in set(sys.modules) - before if _lies_in(file.parent, x))
    _loaded[file] = module
    return module


def call(function: Callable[..., Any], /, *arguments: object, **keywords: object) -> Any:
    """Call the user's code. An error in it is shown at the user's own line."""
    try:
        return function(*arguments, **keywords)
    except (Exception, SystemExit) as error:
        raise UserCodeError.from_error(error) from error


def accepts(function: Callable[..., Any], /, *arguments: object, **keywords: object) -> bool:
    try:
        inspect.signature(function).bind(*arguments, **keywords)
    except TypeError:
        return False
    return True


def _lies_in(folder: Path, module: str) -> bool:
    """Whether a module is one of the user's own: in that folder, or in a package there."""
    top = module.partition(".")[0]
    file = Path(vars(sys.modules[module]).get("__file__") or "") if sys.modules[module] else Path()
    is_ours = top in ("dqnlab", "RL_brain") and folder == Path(__file__).parents[2]
    return not is_ours and (file.parent == folder or file.is_relative_to(folder / top))


def _from_registry(name: str, arguments: dict[str, Any], render_mode: str | None) -> Any:
    if name.startswith("ALE/") or "NoFrameskip" in name:
        raise InputError(f"Atari games have a script of their own: dqnlab pong --env {name}")
    module, _, env_id = name.rpartition(":")
    try:
        if module:
            importlib.import_module(module)
        spec = gym.spec(env_id)
        make = (
            spec.entry_point
            if callable(spec.entry_point)
            else load_env_creator(str(spec.entry_point))
        )
    except gym.error.DependencyNotInstalled as error:
        raise InputError(f"{name} needs another package. {error}") from None
    except (gym.error.Error, ModuleNotFoundError) as error:
        raise InputError(
            f"{error} Give a registered id with its version, or FILE.py:NAME."
        ) from None
    if render_mode in getattr(make, "metadata", {}).get("render_modes", ()):
        arguments = {"render_mode": render_mode, **arguments}
    return call(gym.make, spec, -1, True, **arguments)  # we apply the time limit, and the checks


def registered(name: str) -> EnvSpec | None:
    return None if split(name)[0] else gym.registry.get(name.rpartition(":")[2])
