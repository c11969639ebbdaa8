"""How a problem was read. Its agent keeps this, and so can act on the problem's own terms."""

import dataclasses
import functools
import json
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from dqnlab.envs.actions import Actions
from dqnlab.envs.observations import MASK_KEY, Observations, Part
from dqnlab.errors import InputError
from dqnlab.settings.valid import plain


class Reading(NamedTuple):
    observations: Observations
    actions: Actions
    mask_source: str

    def as_text(self) -> str:
        parts = dataclasses.astuple(self.observations), dataclasses.astuple(self.actions)
        return json.dumps([*parts, self.mask_source], default=str)


@functools.cache
def from_text(text: str) -> Reading:
    (parts, *others), actions, mask_source = plain(json.loads(text))
    observations = Observations(tuple(Part(*part) for part in parts), *others)
    return Reading(observations, Actions(*actions), mask_source)


def greedy_action(
    q_values: Callable[[Any], np.ndarray], reading: str | None, observation: object, info: object
) -> int | np.ndarray:
    """The problem's own action for its own observation. `info` is its dict, or the mask itself."""
    known = from_text(reading) if reading else None
    q = q_values([known.observations.features(observation) if known else observation])[0]
    actions = known.actions if known else Actions((len(q),), (0,))
    mask = info.get(MASK_KEY, info.get("action_masks")) if isinstance(info, Mapping) else info
    if mask is None and isinstance(observation, Mapping):
        mask = observation.get(MASK_KEY)
    if (
        mask is None
        and known
        and known.mask_source
        and not (known.mask_source == "info" and isinstance(info, Mapping))
    ):
        given = "info" if known.mask_source == "info" else f"env.{known.mask_source}"
        raise InputError(f"This problem has illegal actions. Call act(observation, {given}).")
    return actions.own(
        int((q if mask is None else np.where(actions.legal(mask), q, -np.inf)).argmax())
    )
