"""Which device a net runs on, and how its session is set up there."""

from __future__ import annotations

import importlib.util
import os
import shutil

from dqnlab.agent.tf1 import setting_up, tf
from dqnlab.errors import InputError

CPU, GPU = "/device:CPU:0", "/device:GPU:0"


def best_device(images: bool) -> str:
    """Conv nets gain from a GPU. Dense nets are faster on the CPU."""
    return GPU if images and tf.config.list_physical_devices("GPU") else CPU


def describe_device(device: str) -> str:
    if device == CPU:
        return "CPU"
    details = tf.config.experimental.get_device_details(tf.config.list_physical_devices("GPU")[0])
    return f"GPU ({details.get('device_name', 'unnamed')})"


def require_gpu() -> None:
    """Stop, with the cause, unless TensorFlow can use a GPU."""
    with setting_up():
        if best_device(images=True) == GPU:
            return
    if not tf.test.is_built_with_cuda():
        cause = "this TensorFlow has no CUDA support (on Windows, it has a GPU only inside WSL2)"
    elif (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) in ("", "-1"):
        cause = f"CUDA_VISIBLE_DEVICES={visible!r} hides every GPU"
    elif not shutil.which("nvidia-smi"):
        cause = "no NVIDIA driver is installed (nvidia-smi was not found)"
    elif not importlib.util.find_spec("nvidia"):
        cause = 'the CUDA libraries are missing; install the extra: pip install ".[gpu]"'
    else:
        cause = "TensorFlow found no GPU that it can use; TF_CPP_MIN_LOG_LEVEL=0 shows its reasons"
    raise InputError(f"--cuda needs a GPU, but {cause}. Leave out --cuda to train on the CPU.")


def session_config(device: str, images: bool, threads: int) -> tf.ConfigProto:
    config = tf.ConfigProto(intra_op_parallelism_threads=threads, allow_soft_placement=True)
    config.gpu_options.allow_growth = True
    if device == CPU:
        config.device_count["GPU"] = 0
        config.inter_op_parallelism_threads = -1  # run ops in the caller's thread
    if not images:
        # oneDNN's fused kernels take longer to set up than a small dense layer takes to run.
        rewrites = config.graph_options.rewrite_options
        rewrites.remapping = rewrites.OFF
        config.experimental.executor_type = "SINGLE_THREADED_EXECUTOR"
    return config
