"""TensorFlow 1's API on today's TensorFlow. It is imported on first use, and quietly.

In someone's own program we are a guest, and leave no setting changed. Only a command, which has
the process to itself, takes the short cuts of `own_the_process`.
"""

from __future__ import annotations

import functools
import gc
import importlib
import logging
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from types import ModuleType
from typing import TYPE_CHECKING

# TensorFlow reads these when it makes its first device, and not again.
FOR_NEW_DEVICES = {
    "TF_OVERRIDE_GLOBAL_THREADPOOL": "1",  # or our first session fixes everyone's thread count
    "TF_FORCE_GPU_ALLOW_GROWTH": "true",  # a session's own option may come too late
}
_import_in_a_hurry = False
_muting = threading.RLock()  # two threads at once could leave descriptor 2 muted for good


def own_the_process() -> None:
    global _import_in_a_hurry
    _import_in_a_hurry = True
    for name, value in {**FOR_NEW_DEVICES, "TF_CPP_MIN_LOG_LEVEL": "3"}.items():
        os.environ.setdefault(name, value)


@contextmanager
def setting_up(users_code: bool = False) -> Iterator[None]:
    """For building a graph or a session: no notices, and devices made as we need them."""
    with without_warnings() if users_code else without_notices(), ExitStack() as restore:
        for name in FOR_NEW_DEVICES.keys() - os.environ.keys():
            os.environ[name] = FOR_NEW_DEVICES[name]
            restore.callback(os.environ.pop, name)
        yield


def start_quietly() -> None:
    """TensorFlow prints notices as it is imported, and in its first session."""
    with setting_up(), tf.Graph().as_default(), tf.Session() as sess:
        sess.run(tf.no_op())


@contextmanager
def without_warnings() -> Iterator[None]:
    """TensorFlow warns that parts of this API are old. Whoever asks for its notices gets them."""

    def is_wanted(record: logging.LogRecord) -> bool:
        return record.levelno >= logging.ERROR or os.environ.get("TF_CPP_MIN_LOG_LEVEL") == "0"

    logging.getLogger("tensorflow").addFilter(is_wanted)
    try:
        yield
    finally:
        logging.getLogger("tensorflow").removeFilter(is_wanted)


@contextmanager
def without_notices() -> Iterator[None]:
    """Nor its banners, which C++ writes to descriptor 2. So no user's code may run in here."""
    with _muting, without_warnings(), ExitStack() as restore:
        if os.environ.get("TF_CPP_MIN_LOG_LEVEL") != "0":
            with suppress(OSError), open(os.devnull, "wb") as nowhere:  # IDLE has no descriptor 2
                kept = os.dup(2)
                restore.callback(os.close, kept)
                restore.callback(os.dup2, kept, 2)
                os.dup2(nowhere.fileno(), 2)
        yield


@contextmanager
def _in_a_hurry() -> Iterator[None]:
    """Halves the import: no Keras, and no hunting for garbage among objects that all stay.

    TensorFlow imports Keras ahead of need, and carries on if it cannot. `tf.keras` still loads
    it on first use.
    """
    hidden = "keras.src.optimizers"
    gc.disable()
    sys.modules[hidden] = None  # type: ignore[assignment]
    try:
        yield
    finally:
        del sys.modules[hidden]
        gc.freeze()  # or each full collection, and the exit, would go through them all
        gc.enable()


@functools.cache
def _tensorflow() -> ModuleType:
    hurry = _import_in_a_hurry and "tensorflow" not in sys.modules
    with _in_a_hurry() if hurry else ExitStack():
        return importlib.import_module("tensorflow.compat.v1")


class _OnFirstUse:
    def __reduce__(self) -> str:  # a class from a notebook takes it along by its name
        return "tf"

    def __getattr__(self, name: str) -> object:
        if name.startswith("__"):
            raise AttributeError(name)
        with without_notices():  # on Windows, even naming a part of this API brings a warning
            setattr(self, name, found := getattr(_tensorflow(), name))
        return found


if TYPE_CHECKING:
    import tensorflow.compat.v1 as tf
else:
    tf = _OnFirstUse()

__all__ = ["own_the_process", "setting_up", "start_quietly", "tf", "without_notices"]
