"""What `network` is built from: its input, its first weights, the scale of its Q, and a check
of what it made."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np

from dqnlab.agent import tiles
from dqnlab.agent.tf1 import tf
from dqnlab.errors import InputError
from dqnlab.settings.keywords import Keywords

UNSEEDED_GRAPH = 87654321  # what TensorFlow pairs an op's own seed with, if the graph has none
MARKED = 1 / 16  # of `input_squash`, for an input that holds markers
USE_GET_VARIABLE = "Make a layer with self.dense(x, units), or its weights with tf.get_variable."


class Layers:
    """A net's layers are named l1, l2..., as in the tutorial."""

    def __init__(self, keywords: Keywords, rng: np.random.Generator) -> None:
        self._keywords, self._rng = keywords, rng
        self._number = 1
        self._tiles: dict[str, tf.Tensor] = {}  # by a scaled input's name

    def count_from_l1(self) -> None:
        self._number = 1

    def scale_input(self, s: tf.Tensor) -> tf.Tensor:
        """Observations as the nets want them: floats near 0, and an image's frames last."""
        k = self._keywords
        mean, std = (np.asarray(x, np.float32) for x in (k.input_mean, k.input_std))
        with tf.name_scope("input/"):
            if k.input_rows:
                s, mean, std = s[:, :, k.rows_seen], _rows_seen(mean, k), _rows_seen(std, k)
            x = tf.cast(s, tf.float32)
            x = x - mean if np.any(mean != 0) else x
            x = x * (1 / std) if np.any(std != 1) else x
            if k.input_squash:
                size = np.array(k.input_squash, np.float32)
                if k.input_markers:
                    size = np.full(s.shape[-1], size)
                    size[list(k.input_markers)] *= MARKED
                x = size * _asinh(x * (1 / size))
            x = tf.transpose(x, [0, 2, 3, 1]) if k.images else x
            if tiles.suit(s, k):
                self._tiles[x.name] = tiles.cut(s, mean)
        return x

    def conv2d(self, x: tf.Tensor, filters: int, size: int, stride: int) -> tf.Tensor:
        """[batch, height, width, channels] -> [batch, less height, less width, filters]."""
        w, b = self.new_weights([size, size, x.shape[-1], filters])
        if x.name in self._tiles and size == stride == tiles.SIDE:  # the same numbers, sooner
            return tiles.layer(self._tiles[x.name], w, b, self._keywords)
        rows, columns = (self._keywords.padding(n, size, stride) for n in x.shape[1:3])
        if rows or columns:
            x = tf.pad(x, [(0, 0), (0, rows), (0, columns), (0, 0)])
        return tf.nn.bias_add(tf.nn.conv2d(x, w, stride, "VALID"), b)

    def new_weights(
        self, shape: list[int], name: str = "", last: bool = False
    ) -> tuple[tf.Variable, tf.Variable]:
        """The next layer's weights and biases. On a second pass, they are the same ones."""
        if self._keywords.init == "tutorial":
            spread, bias = 0.3, 0.1
        else:  # scaled to the number of inputs, so that signals keep their size through any depth
            spread = (0.1 if last else 1) / math.sqrt(math.prod(shape[:-1]))
            bias = 0.01 if len(shape) == 2 else 0.0  # or an input of zeros wakes no dense unit
        n, seed = self._number, int(self._rng.integers(2**31))
        if not name:
            self._number += 1

        def normal(shape: list[int], dtype: tf.DType, **_: object) -> tf.Tensor:
            seeds = dict(seed=UNSEEDED_GRAPH, seed2=seed)  # so no other op can move these weights
            return spread * tf.raw_ops.RandomStandardNormal(shape=shape, dtype=dtype, **seeds)

        with tf.variable_scope(name or f"l{n}"):
            w = tf.get_variable(f"w{n}", shape, initializer=normal)
            b = tf.get_variable(f"b{n}", shape[-1:], initializer=tf.constant_initializer(bias))
        return w, b

    def check_weights(
        self, q_eval: tf.Tensor, q_next: tf.Tensor, q_eval_: tf.Tensor
    ) -> list[list[tf.Variable]]:
        """The eval net's weights and the target net's, in the tutorial's collections too. A net
        whose weights could not all be trained, copied and saved is refused."""
        nets = {net: tf.global_variables(f"{net}/") for net in ("eval_net", "target_net")}
        passes = (("eval_net", q_eval), ("target_net", q_next), ("eval_net", q_eval_))
        used = [weights_behind(q) for _, q in passes]
        for (net, _), names in zip(passes, used, strict=True):
            if strays := names - {x.op.name for x in nets[net]} or used[2] - used[0]:
                raise InputError(
                    f"`network` uses {min(strays)}, which is not one of {net}'s own weights, so it "
                    "could not be trained and copied. A Keras layer or a tf.Variable is like that: "
                    f"it is made anew on each pass, or shared by both nets. {USE_GET_VARIABLE}"
                )
        if idle := {x.op.name for x in tf.trainable_variables("eval_net/")} - used[0]:
            raise InputError(
                f"`network` makes {min(idle)}, but the Q that it returns does not depend on it, so "
                "it would never be trained. Use that layer's result, or delete the layer."
            )
        if _constants_behind(q_eval) != _constants_behind(q_eval_):
            raise InputError(
                "`network` is called three times, and used other numbers each time, so the nets "
                "would never agree. If you draw them at random, do that once: before "
                "super().__init__(...), into an attribute. That is saved with the agent."
            )
        for net, variables in nets.items():
            tf.get_collection_ref(f"{net}_params")[:] = variables
        return list(nets.values())


def _asinh(x: tf.Tensor) -> tf.Tensor:
    """`tf.asinh` works on one number at a time, and so takes ten times as long as this."""
    size = tf.abs(x)
    root = tf.minimum(tf.sqrt(tf.square(size) + 1), size + 1)  # the second, if the square overflows
    return tf.sign(x) * tf.log(size + root)


def _rows_seen(x: np.ndarray, keywords: Keywords) -> np.ndarray:
    """Of a number for each pixel. One number for all stays as it is."""
    return np.broadcast_to(x, keywords.n_features)[:, keywords.rows_seen] if x.ndim else x


def _constants_behind(q: tf.Tensor) -> set[bytes]:
    ops = [op for op in ops_behind([q]) if op.type == "Const"]
    return {op.get_attr("value").SerializeToString() for op in ops}


def check_losses(losses: Sequence[tf.Tensor]) -> None:
    """Refuse a graph that has chance in it, or weights outside its two nets."""
    trainable = {x.op.name for x in tf.trainable_variables()}
    for op in ops_behind(losses):
        if "seed" in op.node_def.attr and op.op_def.is_stateful:
            raise InputError(
                f"The graph draws random numbers in {op.name}, as dropout does. Then the greedy "
                "agent's tests would be noisy too, looking would change the run, and a saved "
                "agent could not go on exactly. Draw from self.rng in `choose_action` instead."
            )
        if op.name in trainable and not op.name.startswith(("eval_net/", "target_net/")):
            raise InputError(
                f"{op.name} is a weight outside `network`, so it would never be trained. Make it "
                "in `network`, or give it trainable=False."
            )


def flatten(x: tf.Tensor) -> tf.Tensor:
    """[batch, ...] -> [batch, numbers]."""
    return tf.reshape(x, [-1, math.prod(x.shape[1:])]) if x.shape.rank > 2 else x


def weights_behind(
    q: tf.Tensor, inputs: Callable[[tf.Operation], Sequence[tf.Tensor]] = lambda op: op.inputs
) -> set[str]:
    """The names of the weights that Q depends on. `q_scale` is no weight."""
    found = {op.name for op in ops_behind([q], inputs) if op.type in ("VarHandleOp", "VariableV2")}
    return found - {x.op.name for x in q.graph.get_collection(tf.GraphKeys.LOCAL_VARIABLES)}


def ops_behind(
    tensors: Sequence[tf.Tensor],
    inputs: Callable[[tf.Operation], Sequence[tf.Tensor]] = lambda op: op.inputs,
) -> list[tf.Operation]:
    found, waiting = dict[str, tf.Operation](), [x.op for x in tensors]
    while waiting:
        op = waiting.pop()
        if op.name not in found:
            found[op.name] = op
            waiting += [x.op for x in inputs(op)]
    return list(found.values())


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
