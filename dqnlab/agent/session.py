"""A `tf.Session` that is quick on small graphs."""

import contextlib
from collections.abc import Callable
from typing import Any

import numpy as np

from dqnlab.agent.tf1 import tf, without_notices

PRIVATE_CALL = "_make_callable_from_options"  # the only one in the project


class Session(tf.Session):
    """`run` keeps a prebuilt callable for each set of fetches and feeds.

    An ordinary `run` spends longer sorting out its arguments than a small net spends on
    arithmetic. Whatever is not a flat list of tensors and ops fed by well-shaped arrays goes
    the ordinary way, so it gives the ordinary result or error. So does everything, on a TensorFlow
    that lacks the private call.
    """

    def __init__(self, graph: tf.Graph, config: tf.ConfigProto) -> None:
        super().__init__(graph=graph, config=config)
        self._open = True
        self._calls: dict[tuple[int, ...], _Call] = {}

    def run(
        self, fetches: Any, feed_dict: Any = None, options: Any = None, run_metadata: Any = None
    ) -> Any:
        many = type(fetches) is list
        wanted, feeds = fetches if many else [fetches], feed_dict or {}
        key = (*map(id, wanted), 0, *map(id, feeds))
        call = self._calls.get(key)
        if call is None and self._is_plain(wanted, feeds):
            call = self._calls[key] = _Call(self, wanted, list(feeds))
        if call and options is None and run_metadata is None:
            results = call(feeds.values())
            if results is not None:
                return results if many else results[0]
        return super().run(fetches, feed_dict, options, run_metadata)

    def close(self) -> None:
        self._open = False
        self._calls.clear()
        super().close()

    def __del__(self) -> None:
        # Freeing a graph's functions, such as those of a tf.cond, prints a notice.
        with contextlib.suppress(Exception), without_notices():
            self.close()
            super().__del__()

    def _is_plain(self, fetches: list[Any], feeds: Any) -> bool:
        return (
            callable(getattr(self, PRIVATE_CALL, None))
            and self._open
            and len(set(map(id, fetches))) == len(fetches) > 0
            and all(isinstance(x, tf.Tensor | tf.Operation) for x in fetches)
            and all(isinstance(x, tf.Tensor) and x.op.type == "Placeholder" for x in feeds)
            and all(getattr(x, "graph", None) is self.graph for x in (*fetches, *feeds))
            and all(x.shape.rank is not None and x.dtype != tf.string for x in feeds)
            and not set(map(id, fetches)) & set(map(id, feeds))
        )


class NetSession(Session):
    """An agent's session, with two short cuts to the Q of a single observation."""

    def __init__(self, config: tf.ConfigProto, s: tf.Tensor, q: tf.Tensor, has_conv: bool) -> None:
        super().__init__(q.graph, config)
        self._s, self._q, self._has_conv = s, q, has_conv
        self.known: tuple[bytes, np.ndarray] | None = None  # an observation and its Q, from a batch

    def run(self, fetches: Any, feed_dict: Any = None, *options: Any, **more: Any) -> Any:
        if (self.known or self._has_conv) and fetches is self._q and len(feed_dict or ()) == 1:
            s = np.asarray(feed_dict.get(self._s, ()))
            if self.known and self.known[0] == s.tobytes():
                return self.known[1].copy()
            if self._has_conv and len(s) == 1:
                # For one image, TensorFlow asks oneDNN for a layout that has no quick kernel on a
                # processor without AVX-512. There, one takes a hundred times as long as two.
                return Session.run(self, fetches, {self._s: s.repeat(2, 0)}, *options, **more)[:1]
        return Session.run(self, fetches, feed_dict, *options, **more)


class _Call:
    """One set of fetches and feeds, ready to run."""

    def __init__(self, session: Session, fetches: list[Any], feeds: list[Any]) -> None:
        self._kept = (*fetches, *feeds)  # their ids are the session's key, so they must live
        self._ops = [i for i, x in enumerate(fetches) if isinstance(x, tf.Operation)]
        self._dtypes = [x.dtype.as_numpy_dtype for x in feeds]
        self._shapes = [x.shape for x in feeds]
        self._fitting: list[tuple[int, ...]] | None = None  # the last shapes found to fit
        from tensorflow.core.protobuf.config_pb2 import CallableOptions

        options = CallableOptions(
            feed=[x.name for x in feeds],
            fetch=[x.name for x in fetches if isinstance(x, tf.Tensor)],
            target=[fetches[i].name for i in self._ops],
        )
        self._run: Callable[..., list[Any]] = getattr(session, PRIVATE_CALL)(options)

    def __call__(self, values: Any) -> list[Any] | None:
        """The fetched values, or None if a fed value has the wrong shape."""
        arrays = list(map(np.asarray, values, self._dtypes))
        shapes = [array.shape for array in arrays]
        if shapes != self._fitting:
            if not all(map(tf.TensorShape.is_compatible_with, self._shapes, shapes)):
                return None
            self._fitting = shapes
        results = self._run(*arrays)
        for i in self._ops:
            results.insert(i, None)
        return results
