"""TensorFlow 1's API on today's TensorFlow, imported without the start-up noise."""

import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
# Without this, the first Session of a process fixes the thread count of all later ones.
os.environ.setdefault("TF_OVERRIDE_GLOBAL_THREADPOOL", "1")


@contextmanager
def _stderr_muted() -> Iterator[None]:
    """oneDNN's banner ignores the log level, and is written by C++ to descriptor 2."""
    kept = os.dup(2)
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(kept, 2)
        os.close(kept)


@contextmanager
def _in_a_hurry() -> Iterator[None]:
    """Halves the import: no Keras, and no hunting for garbage among objects that all stay.

    TensorFlow imports Keras ahead of need, and carries on if it cannot. `tf.keras` still loads
    it on first use.
    """
    hidden = "keras.src.optimizers"
    collecting, unloaded = gc.isenabled(), hidden not in sys.modules
    gc.disable()
    if unloaded:
        sys.modules[hidden] = None  # type: ignore[assignment]
    try:
        yield
    finally:
        if unloaded:
            del sys.modules[hidden]
        if collecting:
            gc.freeze()  # or each full collection, and the exit, would go through them all
            gc.enable()


with _stderr_muted(), _in_a_hurry():
    import tensorflow.compat.v1 as tf
    from tensorflow.core.protobuf.config_pb2 import CallableOptions

tf.logging.set_verbosity(tf.logging.ERROR)

__all__ = ["CallableOptions", "tf"]
