"""The eval net as an ONNX model, which runs without TensorFlow."""

import logging

import numpy as np

from dqnlab.agent import tiles
from dqnlab.agent.base import NetworkState
from dqnlab.agent.tf1 import setting_up, tf
from dqnlab.errors import InputError

OPSET = 15


def to_onnx(agent: NetworkState) -> bytes:
    """Its input `s` is a batch of what `q_values` takes, and its output `q` is Q."""
    with setting_up():
        return _convert(agent)


def _convert(agent: NetworkState) -> bytes:
    try:
        from tf2onnx.convert import from_graph_def
    except ImportError:
        raise InputError('Export needs tf2onnx. In the checkout: pip install ".[onnx]"') from None
    logging.getLogger("tf2onnx").setLevel(logging.ERROR)
    if tiles.suit(agent.keywords):  # ONNX cannot cut tiles our way. A `std` for each pixel stops it
        state, k = agent.get_state(memory=False), agent.keywords
        std = np.broadcast_to(np.asarray(k.input_std), k.n_features)
        agent = type(agent)(**{**state["keywords"], "input_std": std})
        agent.set_weights(state)
    with agent.sess.graph.as_default() as graph:
        q = tf.identity(agent.q_eval, "q")
    frozen = tf.graph_util.convert_variables_to_constants(
        agent.sess, graph.as_graph_def(), [q.op.name]
    )
    names = {agent.s.name: "s", q.name: "q"}
    model, _ = from_graph_def(
        frozen, "dqnlab", [agent.s.name], [q.name], opset=OPSET, tensors_to_rename=names
    )
    return bytes(model.SerializeToString())
