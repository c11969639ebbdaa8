"""The layers that a net is built from, with their first weights."""

from __future__ import annotations

import math

import numpy as np

from dqnlab.agent import tiles
from dqnlab.agent.tf1 import tf
from dqnlab.settings.keywords import Keywords


def scale_input(s: tf.Tensor, keywords: Keywords) -> tf.Tensor:
    """Observations as the nets want them: floats near 0, and an image's frames last."""
    mean, std = (np.asarray(x, np.float32) for x in (keywords.input_mean, keywords.input_std))
    with tf.name_scope("input"):
        if tiles.suit(keywords):
            return tiles.cut(s, mean)
        x = tf.cast(s, tf.float32)
        x = x - mean if np.any(mean != 0) else x
        x = x * (1 / std) if np.any(std != 1) else x
        if size := keywords.input_squash:
            x = float(size) * tf.asinh(x * (1 / size))
        return tf.transpose(x, [0, 2, 3, 1]) if keywords.images else x


class Layers:
    """Makes the layers of one net in order. They are named l1, l2..., as in the tutorial."""

    def __init__(self, net: str, keywords: Keywords, rng: np.random.Generator) -> None:
        self._net, self._keywords, self._rng = net, keywords, rng
        self._number = 1

    def conv(self, x: tf.Tensor, filters: int, size: int, stride: int) -> tf.Tensor:
        """[batch, height, width, channels] -> [batch, less height, less width, filters]."""
        with tf.variable_scope(f"l{self._number}"):
            first = self._number == 1
            channels = self._keywords.n_features[0] if first else x.shape[-1]
            w, b = self._weights([size, size, channels, filters])
            self._number += 1
            if first and tiles.suit(self._keywords):
                return tiles.layer(x, w, b, self._keywords)
            return tf.nn.relu(tf.nn.bias_add(tf.nn.conv2d(x, w, stride, "VALID"), b))

    def dense(self, x: tf.Tensor, units: int) -> tf.Tensor:
        """[batch, ...] -> [batch, units], through a ReLU."""
        x = self._linear(x, units, f"l{self._number}", gain=1)
        self._number += 1
        if self._keywords.layer_norm:
            x -= tf.reduce_mean(x, axis=1, keepdims=True)
            x *= tf.rsqrt(tf.reduce_mean(tf.square(x), axis=1, keepdims=True) + 1e-5)
        return tf.nn.relu(x)

    def output(self, x: tf.Tensor, units: int, name: str = "", scale: float = 1) -> tf.Tensor:
        """[batch, ...] -> [batch, units], of any sign. It starts near 0."""
        x = self._linear(x, units, name or f"l{self._number}", gain=0.1)
        return x if scale == 1 else x * float(scale)

    def in_reward_units(self, q: tf.Tensor) -> tf.Tensor:
        return q if self._keywords.q_scale == 1 else q * float(self._keywords.q_scale)

    def _linear(self, x: tf.Tensor, units: int, scope: str, gain: float) -> tf.Tensor:
        if x.shape.rank > 2:
            x = tf.reshape(x, [-1, math.prod(x.shape[1:])])
        with tf.variable_scope(scope):
            w, b = self._weights([x.shape[1], units], gain)
            return tf.nn.bias_add(x @ w, b)

    def _weights(self, shape: list[int], gain: float = 1) -> tuple[tf.Variable, tf.Variable]:
        """This layer's weights and biases, filed in the net's collection."""
        if self._keywords.init == "tutorial":
            spread, bias = 0.3, 0.1
        else:  # scaled to the number of inputs, so that signals keep their size through any depth
            spread = gain / math.sqrt(math.prod(shape[:-1]))
            bias = 0.01 if len(shape) == 2 else 0.0  # or an input of zeros wakes no dense unit
        normal = tf.random_normal_initializer(0.0, spread, seed=int(self._rng.integers(2**31)))
        n, filed = self._number, [f"{self._net}_params", tf.GraphKeys.GLOBAL_VARIABLES]
        w = tf.get_variable(f"w{n}", shape, initializer=normal, collections=filed)
        constant = tf.constant_initializer(bias)
        return w, tf.get_variable(f"b{n}", shape[-1:], initializer=constant, collections=filed)
