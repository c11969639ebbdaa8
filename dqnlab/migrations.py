"""Bringing what an earlier release saved up to the present format. See docs/runs.md."""

from typing import Any

import numpy as np

from dqnlab.probes import stock_q

Data = dict[str, Any]
# Settings that format 2 added, with the values under which a run goes on as it began.
ADDED_IN_2 = {
    "priority_beta_increment": 0.0,
    "cut_returns": False,
    "value_scale": 1,
    "input_squash": None,
    "fit_q_scale": False,
}


def upgrade_archive(version: int, kind: str, data: Data) -> Data:
    """`kind` is that of an .npz file."""
    if kind == "checkpoint" and "variables" in data["agent"]:
        return {**data, "agent": upgrade_archive(version, "DeepQNetwork", data["agent"])}
    if kind != "DeepQNetwork" or "made_by" in data:
        return data
    keywords, now = data["keywords"], data["attributes"]
    if version == 1:
        keywords = {**ADDED_IN_2, **keywords, "lr_schedule": keywords.get("lr_schedule") or []}
    replaces = np.arange(now["learn_step_counter"])[:: now["replace_target_iter"]] + 1
    return {
        **data,
        "keywords": keywords,
        "made_by": {"class": "DeepQNetwork"},
        "probe_q": stock_q(keywords, data["variables"]),
        "replace_his": replaces[:1] if keywords["tau"] else replaces,
    }


def upgrade_settings(saved: Data) -> Data:
    """The contents of a settings.json. Its `format` stays, and says where it came from."""
    if saved["format"] >= 2:
        return saved
    if "lesson_settings" in saved:  # a comparison
        return {**saved, "first_run": _upgraded(saved["lesson_settings"])}
    return _upgraded(saved)


def _upgraded(settings: Data) -> Data:
    if settings.get("preset") == "general":  # its values are all there, and the name is gone
        settings = {**settings, "preset": "default"}
    return {**ADDED_IN_2, **settings} if "hidden" in settings else settings
