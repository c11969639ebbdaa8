"""The user's code as a program of its own. It runs as under `python -m`, and leaves us alone.

It has its own working folder, flags, import path and modules. Those take the place of ours only
while a call of it lasts. A new `Program` runs its files afresh, so no state is left over in them.
"""

import ast
import functools
import importlib
import importlib.abc
import importlib.util
import os
import pkgutil
import sys
import sysconfig
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, NamedTuple

from numpy.random import bit_generator

from dqnlab.errors import InputError, UserCodeError

OUR_FOLDER = Path(__file__).resolve().parents[2]  # where RL_brain.py and the lessons are
Texts = dict[str, bytes]  # source files, by their paths
_pinned = ContextVar[Texts]("pinned")
_running: list["Program"] = []  # the one whose call is in progress


@contextmanager
def pinned(texts: Texts) -> Iterator[None]:
    """Programs that begin in here run these texts, even if their files have been edited since."""
    before = _pinned.set(texts)
    try:
        yield
    finally:
        _pinned.reset(before)


def call(function: Callable[..., Any], /, *arguments: object, **keywords: object) -> Any:
    """Call the user's code as it stands. An error in it is shown at the user's own line."""
    try:
        return function(*arguments, **keywords)
    except (Exception, SystemExit) as error:
        raise UserCodeError.from_error(error) from error


class Surroundings(NamedTuple):
    folder: str
    argv: list[str]
    path: list[str]
    finders: list[Any]
    modules: dict[str, ModuleType]
    entropy: Callable[[int], int]  # what numpy seeds a generator with, if it is given no seed


class Program:
    """`home` is the folder where the user's command was typed."""

    def __init__(
        self, home: str | None = None, entropy: Callable[[int], int] | None = None
    ) -> None:
        self.home = Path(home if home and os.path.isdir(home) else ".").resolve()
        self.texts: Texts = dict(_pinned.get({}))
        self.files: list[str] = []  # those that it has run
        self.read, self.written = set[str](), set[str]()  # the other files that it has opened
        self.folders: list[Path] = []  # where its own modules are
        self.stands_in_for_gym = False
        self._names: set[str] = set()  # of the modules that are not the same for it and for us
        self._own_files: set[str] = set()  # the modules that its folders could give
        self._our_path = [Path(x).resolve() for x in sys.path]
        finders: list[Any] = list(sys.meta_path)
        finders.insert(finders.index(PathFinder), self)
        entropy = entropy or vars(bit_generator)["randbits"]
        argv, path = sys.argv[:1], list(sys.path)
        self._own = Surroundings(str(self.home), argv, path, finders, {}, entropy)
        _watch_opened_files()

    @property
    def code(self) -> Texts:
        return {file: self.texts[file] for file in self.files}

    @property
    def working_folder(self) -> str:
        return self._own.folder

    def call(self, function: Callable[..., Any], /, *arguments: object, **keywords: object) -> Any:
        self._ours = self._swap(self._own)
        _running.append(self)
        try:
            return call(function, *arguments, **keywords)
        except UserCodeError as error:
            if isinstance(error.__cause__, FileNotFoundError):
                error.add_note(
                    f"Your code was started in {self.home}. A new run starts it in the folder "
                    "where you type the command, so you may need to `cd` first."
                )
            raise
        finally:
            _running.pop()
            self._own = self._swap(self._ours)

    def import_module(self, name: str) -> ModuleType:
        self._add_folders([self.home])
        self.call(self.prefer_own, [name])
        return self.call(importlib.import_module, name)

    def run_file(self, file: Path) -> ModuleType:
        """It may import from its package, from the files beside it, and from the home folder."""
        if not (str(file) in self.texts or file.is_file()):
            raise InputError(f"{file} does not exist. Check the path.")
        top = file.parent
        while (top / "__init__.py").is_file() and top != top.parent:
            top = top.parent
        is_at_home = file.is_relative_to(self.home)
        self._add_folders([self.home, top] if is_at_home else [top, self.home])
        self._own.path.append(str(file.parent))
        if top.is_relative_to(self.home):  # then its folders are packages, if their names allow
            below = top.relative_to(self.home).parts
            is_taken = below and getattr(PathFinder.find_spec(below[0]), "origin", None)
            top = top if is_taken or "." in "".join(below) else self.home
        self._own.argv[:1] = [str(file)]
        return self.call(self._run, file, ".".join(file.parent.relative_to(top).parts))

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: object = None
    ) -> ModuleSpec | None:
        """Python asks this at each of the program's imports."""
        top = name.partition(".")[0]
        if top == "gym" and (self.stands_in_for_gym or not PathFinder.find_spec(top)):
            self.stands_in_for_gym = True
            self._names.add(name)
            return ModuleSpec(name, _Alias(f"gymnasium{name.removeprefix('gym')}"))
        spec = PathFinder.find_spec(name, path)
        if spec is None or not (top in self._names if path else self._is_own(spec)):
            return None
        if isinstance(spec.loader, SourceFileLoader):
            spec.loader = _FromText(name, str(spec.origin), self)
        if spec.loader is None or isinstance(spec.loader, _FromText):  # compiled code loads once
            self._names.add(name)
        return spec

    def prefer_own(self, names: Iterable[str]) -> None:
        """During a call: where we have a module of the same name as one of its own, hide ours."""
        tops = {name.partition(".")[0] for name in names}
        for name in (tops & self._own_files & sys.modules.keys()) - self._names:
            self._ours.modules[name] = sys.modules.pop(name)
            self._names.add(name)

    def _run(self, file: Path, package: str) -> ModuleType:
        self.prefer_own([package or file.stem])
        parent = importlib.import_module(package) if package else None
        for module in filter(None, map(sys.modules.get, self._names)):
            if vars(module).get("__file__") == str(file):
                return module
        stem = file.stem.replace(".", "_")
        name = f"{package}.{stem}" if package else stem
        name += "_" if name in sys.modules else ""
        loader = _FromText(name, str(file), self)
        module = importlib.util.module_from_spec(ModuleSpec(name, loader, origin=str(file)))
        module.__file__ = str(file)
        for known_as in {name, stem} - sys.modules.keys():  # a file beside it may import it too
            self._names.add(known_as)
            sys.modules[known_as] = module
        if parent:
            setattr(parent, stem, module)
        loader.exec_module(module)
        return module

    def _add_folders(self, folders: list[Path]) -> None:
        new = [x for x in dict.fromkeys(folders) if x not in self.folders]
        self.folders += new
        self._own.path[:0] = map(str, new)
        importlib.invalidate_caches()
        theirs = pkgutil.iter_modules([str(x) for x in new if x != OUR_FOLDER])
        self._own_files |= {x.name for x in theirs} - {"dqnlab", "__main__"}

    def _is_own(self, spec: ModuleSpec) -> bool:
        place = Path(spec.origin or next(iter(spec.submodule_search_locations or ()))).resolve()
        is_beside = any(map(place.is_relative_to, self.folders))
        is_ours = any(map(place.is_relative_to, self._our_path))
        return not is_library(place) and (is_beside or not is_ours)

    def _swap(self, new: Surroundings) -> Surroundings:
        """Returns the surroundings that were there."""
        try:
            folder = os.getcwd()
        except FileNotFoundError:  # it has deleted the folder that it was in
            folder = ""
        modules = {name: sys.modules.pop(name) for name in self._names if name in sys.modules}
        numpy = vars(bit_generator)
        entropy = numpy["randbits"]
        old = Surroundings(folder, sys.argv, sys.path, sys.meta_path, modules, entropy)
        sys.argv, sys.path, sys.meta_path = new.argv, new.path, new.finders
        numpy["randbits"] = new.entropy
        sys.modules.update(new.modules)
        if new.folder != folder and os.path.isdir(new.folder):
            os.chdir(new.folder)
        return old


@functools.cache
def _watch_opened_files() -> None:
    def note(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and _running and isinstance(arguments[0], str | os.PathLike):
            is_written = arguments[2] & (os.O_WRONLY | os.O_RDWR)
            files = _running[-1].written if is_written else _running[-1].read
            files.add(os.path.abspath(arguments[0]))

    sys.addaudithook(note)


def is_library(place: Path) -> bool:
    is_installed = {"site-packages", "dist-packages"} & set(place.parts)
    return bool(is_installed) or place.is_relative_to(Path(sysconfig.get_path("stdlib")).resolve())


class _FromText(SourceFileLoader):
    def __init__(self, name: str, path: str, program: Program) -> None:
        super().__init__(name, path)
        self._program = program

    def get_code(self, name: str | None) -> CodeType:
        texts = self._program.texts
        if self.path not in texts:
            texts[self.path] = self.get_data(self.path)
        self._program.files.append(self.path)
        code, imported = _compiled(self.path, texts[self.path])
        self._program.prefer_own(imported)
        return code


@functools.cache
def _compiled(path: str, text: bytes) -> tuple[CodeType, list[str]]:
    """The code, and the modules that it imports."""
    tree, imported = ast.parse(text, path), []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            imported += [x.name for x in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            imported.append(node.module)
    return compile(tree, path, "exec", dont_inherit=True), imported


class _Alias(importlib.abc.Loader):
    def __init__(self, real_name: str) -> None:
        self._real_name = real_name

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(self._real_name)
