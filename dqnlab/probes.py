"""A few fixed inputs. A saved agent holds its Q for them, which shows if its net has changed."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

SIZES = np.array([0.2, 0.5, 1.0, 2.0])  # of each input, once it is scaled


def probe_inputs(keywords: dict[str, Any]) -> np.ndarray:
    shape = tuple(keywords["n_features"])
    noise = np.random.RandomState(0).normal(size=(*shape, len(SIZES)))  # numpy never changes these
    mean, std = np.asarray(keywords["input_mean"]), np.asarray(keywords["input_std"])
    s = mean + std * np.moveaxis(noise * SIZES, -1, 0)
    if len(shape) == 3 and keywords.get("image_dtype", "uint8") == "uint8":
        return np.asarray(s).clip(0, 255).astype(np.uint8)
    return np.asarray(s, np.float32)


def stock_q(keywords: dict[str, Any], variables: dict[str, np.ndarray]) -> np.ndarray:
    """Files up to release 0.2.0 hold no such Q. This is what that release's net would have said."""

    def weights(n: int, scope: str = "") -> list[np.ndarray]:
        return [variables[f"eval_net/{scope or f'l{n}'}/{x}{n}"] for x in "wb"]

    def dense(x: np.ndarray, n: int, scope: str = "") -> np.ndarray:
        w, b = weights(n, scope)
        return x.reshape(len(x), -1) @ w + b

    mean, std = (np.asarray(keywords[x], np.float32) for x in ("input_mean", "input_std"))
    x = (probe_inputs(keywords) - mean) / std
    if squash := keywords["input_squash"]:
        x = squash * np.arcsinh(x / squash)
    x = np.moveaxis(x, 1, -1)  # an image's frames go last
    conv, layers = keywords["conv"], len(keywords["conv"]) + len(keywords["hidden"])
    for n, (_, size, stride) in enumerate(conv, 1):
        w, b = weights(n)
        patches = sliding_window_view(x, (size, size), (1, 2))[:, ::stride, ::stride]
        x = np.maximum(np.tensordot(patches, w, ((4, 5, 3), (0, 1, 2))) + b, 0)
    for n in range(len(conv) + 1, layers + 1):
        x = dense(x, n)
        if keywords.get("layer_norm"):
            x = (x - x.mean(axis=1, keepdims=True)) / np.sqrt(x.var(axis=1, keepdims=True) + 1e-5)
        x = np.maximum(x, 0)
    if keywords["dueling"]:
        value, advantage = (dense(x, layers + 1, scope) for scope in ("Value", "Advantage"))
        q = keywords["value_scale"] * value + advantage - advantage.mean(axis=1, keepdims=True)
    else:
        q = dense(x, layers + 1)
    return q * keywords.get("q_scale", 1)
