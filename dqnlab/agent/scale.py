"""`q_scale`: the size of a usual reward. The net learns Q in those units."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from dqnlab.agent.layers import weights_behind
from dqnlab.agent.tf1 import tf
from dqnlab.settings.keywords import Keywords


class QScale:
    """It is a variable of the graph if it may change, and otherwise a plain number."""

    def __init__(self, keywords: Keywords) -> None:
        self._is_one = keywords.q_scale == 1 and not keywords.fit_q_scale
        self._variables: list[tf.Variable] = []
        numbers: Sequence[np.float32 | tf.Tensor] = _size_and_inverse_square(keywords.q_scale)
        if keywords.fit_q_scale:  # it is saved as a keyword, and not among the weights
            local = dict(trainable=False, collections=[tf.GraphKeys.LOCAL_VARIABLES])
            self._variables = [tf.Variable(x, name="q_scale", **local) for x in numbers]
            numbers = [variable.value() for variable in self._variables]  # one read for all uses
        self.size, self._inverse_square = numbers

    def times(self, q: tf.Tensor) -> tf.Tensor:
        return q if self._is_one else q * self.size

    def undo(self, gradients: list[tf.Tensor | None]) -> list[tf.Tensor | None]:
        """The scale entered them twice: in the error, and in the net's last step."""
        if self._is_one:
            return gradients
        return [x if x is None else tf.multiply(x, self._inverse_square) for x in gradients]

    def set(self, sess: tf.Session, size: float) -> None:
        if self._variables:
            assign(sess, list(zip(self._variables, _size_and_inverse_square(size), strict=True)))


def shrink_last_layer(sess: tf.Session, q: tf.Tensor, factor: float) -> None:
    """The last layer is what Q depends on, short of the inputs of its last products."""
    names = weights_behind(q, lambda op: op.inputs[1:] if op.type == "MatMul" else op.inputs)
    variables = sess.graph.get_collection(tf.GraphKeys.TRAINABLE_VARIABLES)
    assign(sess, [(x, sess.run(x) * factor) for x in variables if x.op.name in names])


def assign(sess: tf.Session, pairs: list[tuple[tf.Variable, np.ndarray | np.float32]]) -> None:
    """Give variables new values, without adding an op to the graph."""
    feed = {variable.initializer.inputs[1]: value for variable, value in pairs}
    sess.run([variable.initializer for variable, _ in pairs], feed)


def _size_and_inverse_square(size: float) -> tuple[np.float32, np.float32]:
    return np.float32(size), np.float32(1) / np.float32(size**2)
