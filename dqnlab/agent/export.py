"""The eval net as an ONNX model, which runs without TensorFlow."""

import logging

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
