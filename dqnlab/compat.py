"""Opening what any release saved. An older file is converted here, and nowhere else."""

import ast
import dataclasses
import hashlib
import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from dqnlab import archive
from dqnlab.archive import Json
from dqnlab.errors import InputError
from dqnlab.records import (
    AGENT,
    CHECKPOINT,
    SETTINGS,
    Checkpoint,
    Event,
    Fingerprint,
    Outcome,
    SavedAgent,
    SavedCell,
)
from dqnlab.settings import flags, source
from dqnlab.settings.lessons import RunSettings
from dqnlab.settings.valid import Values

# Settings that format 2 added, with the values under which a run goes on as it began.
ADDED_IN_2 = {
    "priority_beta_increment": 0.0,
    "cut_returns": False,
    "value_scale": 1,
    "input_squash": None,
    "fit_q_scale": False,
}
# Entries that an older agent may lack.
AGENT_ADDED = {
    "held": {},
    "watch": {"endings": {}},
    "largest_reward": 0.0,
}
UNKNOWN_CALL: Json = {
    "class": "DeepQNetwork",
    "arguments": None,
    "unsaved_keywords": [],
    "attributes": {},
    "unsaved_attributes": [],
}
NO_RESTART = (0, 0)
UNPADDED = {"pad_edges": False}  # as every conv layer was, before format 4
SIZES = np.array([0.2, 0.5, 1.0, 2.0])  # of each probe input, once it is scaled


def read_agent(file: Path, kind: str) -> SavedAgent:
    with archive.reading(file):
        return cast(SavedAgent, _agent(archive.read(file, kind)))


def read_checkpoint(run: Path) -> Checkpoint:
    with archive.reading(run / CHECKPOINT):
        saved = archive.read(run / CHECKPOINT, "checkpoint")
        agent, place = _agent(saved["agent"]), saved["env"]
        for state in filter(None, (place["rng"], place["start"]["rng"]) if place else ()):
            state.setdefault("others", {})
        if place:
            place.setdefault("earlier", [])
        if place and "history" in place and place["history"].ndim == 1:
            place["history"] = _events(place["history"])
        for name, table in saved["tables"].items():
            if isinstance(table, np.ndarray):  # before format 5, it was one array of rows
                saved["tables"][name] = list(table.T)
        if (judge := saved.get("judge")) and "length" not in judge["survey"]:
            columns = saved["tables"]["episodes"]
            judge["survey"]["length"] = round(np.mean(columns[3])) if columns else 1_000
            judge["test_steps"] = 0
        # Format 1 has only the agent's keywords. A lesson may have set the other settings.
        added: Json = {
            "settings": {**agent["keywords"], "n_actions": None},
            "measures": [],
            "judge": None,
            "task": "",
            "made_by": "",
        }
        saved = {**added, **saved, "agent": agent}
        saved["settings"] = _settings(saved["settings"], agent.get("restart", NO_RESTART))
        return cast(Checkpoint, saved)


def known_by(checkpoint: Checkpoint, now: Fingerprint, file: bytes) -> Fingerprint:
    """The problem's fingerprint at that checkpoint. Before format 3 it was a hash of one file."""
    then: object = checkpoint["task"]
    if isinstance(then, dict):
        return cast(Fingerprint, then)
    return now if then in ("", hashlib.sha256(file).hexdigest()) else {**now, "code": {}}


def _events(history: np.ndarray) -> np.ndarray:
    """Format 2 had one number for each: an action, -1 to -4, or -5 less a seed."""
    kinds = np.clip(-history, Event.STEP, Event.RESEED)
    numbers = np.select([kinds == Event.STEP, kinds == Event.RESEED], [history, -5 - history])
    return np.stack([kinds, numbers], axis=1)


def read_actions(saved: tuple[Any, ...]) -> tuple[Any, ...]:
    """The fields of an agent's `Actions`. Before format 3, their form was only a shape."""
    sizes, starts, form, names = saved
    if not (form and isinstance(form[0], str)):
        form = ("array", form, "int64") if form else ("number",)
    return sizes, starts, form, names


def read_outcome(file: Path) -> Outcome:
    """Before format 3, a study kept no `scores`, and its curve was that of the run's own tests."""
    names = {field.name for field in dataclasses.fields(Outcome)}
    with archive.reading(file):
        saved = archive.read(file, "trial")
        tables = [x for x in map(saved.get, ("tests", "episodes")) if x and len(x["step"])]
        if tables:
            saved["curve_steps"], saved["curve"] = tables[0].values()
        return Outcome(**{x: y for x, y in saved.items() if x in names})


def read_settings(run: Path) -> Json:
    """The settings.json of a run or an experiment. Its `format` says where it came from."""
    if not (run / SETTINGS).is_file():
        raise InputError(f"{run} is not a run folder: it has no {SETTINGS}.")
    saved = archive.read_json(run / SETTINGS)
    if saved["format"] == 1 and saved.get("lesson") == "train":
        saved["n_features"] = _saved_features(run)
    restart = NO_RESTART
    if saved.get("restart_after"):
        with suppress(InputError):
            restart = archive.read(run / CHECKPOINT, "checkpoint")["agent"].get("restart", restart)
    return _settings(_of_format_1(saved) if saved["format"] == 1 else saved, restart)


def say_what_is_unknown(saved: Json) -> None:
    """Before a run goes on with one of our own scripts."""
    if saved["format"] == 1:
        print(
            "This run does not record its script, so it goes on with dqnlab's own loop for "
            f"{saved['lesson']}. If you made it with a changed copy, stop now, and add --script."
        )


def _of_format_1(saved: Json) -> Json:
    if saved.get("preset") == "general":  # its values are all there, and the name is gone
        saved = {**saved, "preset": "default"}
    return {**ADDED_IN_2, **saved} if "hidden" in saved else saved


def _settings(saved: Json, restart: Sequence[int] = NO_RESTART) -> Json:
    """Before format 4, an Atari run saw whole screens, and took a GPU without `cuda`. It could
    also begin again with a new net, at some step and update, and so did its schedules."""
    saved = {**UNPADDED, **saved} if "replace_target_iter" in saved else saved
    if "subtract_background" not in saved or "crop" in saved:
        return saved
    return {
        **{name: x for name, x in saved.items() if name != "restart_after"},
        "crop": None,
        "cuda": saved.get("cuda") or None,
        "exploration": _later(saved["exploration"], restart[0]),
        "lr_schedule": _later(saved["lr_schedule"], restart[1]),
    }


def _later(schedule: Sequence[Sequence[float]] | None, by: int) -> list[tuple[float, float]]:
    return [(when + by, value) for when, value in schedule or ()]


def _saved_features(run: Path) -> tuple[int, ...] | None:
    """Format 1 read some images in another way. Its agent's shape shows how."""
    with suppress(InputError):
        return read_agent(run / AGENT, "DeepQNetwork")["keywords"]["n_features"]
    with suppress(InputError):
        return read_checkpoint(run)["agent"]["keywords"]["n_features"]
    return None


def _agent(saved: Json) -> Json:
    if "variables" not in saved:  # a table
        return saved
    saved["keywords"] = {**UNPADDED, **saved["keywords"]}
    if update := saved.get("restart", NO_RESTART)[1]:
        for named in (saved["keywords"], saved.get("made_by", {}).get("keywords", {})):
            if "lr_schedule" in named:
                named["lr_schedule"] = _later(named["lr_schedule"], update)
    if "made_by" in saved:  # format 3 or later
        return saved
    keywords, now, memory = saved["keywords"], saved["attributes"], saved["memory"]
    keywords = {**ADDED_IN_2, "q_scale": 1, **keywords}
    keywords["lr_schedule"] = keywords.get("lr_schedule") or []
    replaces = np.arange(now["learn_step_counter"])[:: now["replace_target_iter"]] + 1
    return {
        **AGENT_ADDED,
        **saved,
        "keywords": keywords,
        "made_by": UNKNOWN_CALL,
        "probe_q": _stock_q(keywords, saved["variables"]),
        "replace_his": replaces[:1] if keywords["tau"] else replaces,
        "memory": memory and {"reward_range": None, **memory},
    }


# ---------------------------------------------------------------------- comparisons
# Format 1 saved only the first run's settings, and named each finished run by a hash.


def saved_plan(saved: Json, kind: type[RunSettings]) -> tuple[list[SavedCell], range]:
    """An experiment's cells and seeds. There are no cells if it trained nothing."""
    if "trials" not in saved:
        added = {"problem": None, "agent": None}
        cells = [
            cast(SavedCell, {**added, **cell, "settings": _settings(cell["settings"])})
            for cell in saved.get("cells", [])
        ]
        return cells, range(saved["seed"], saved["seed"] + (saved["seeds"] or 0))

    def changes(name: str, *words: str) -> list[tuple[str | None, Values]]:
        name = source.own_word(name.replace("-", "_"), source.flag_names(kind))
        return [(word, {name: flags.read_value(kind, name, word)}) for word in words]

    sides = changes(saved["compare"][0], *(saved["compare"][1:] or ("False", "True")))
    arms = [f"{name}={word}" for word, own in sides for name in own]
    if "double_q" in sides[0][1]:
        arms = ["double" if own["double_q"] else "natural" for _, own in sides]
    if arms[0] == arms[1]:
        arms[1] += " again"
    first = _settings(_of_format_1(saved["lesson_settings"]))
    first = {**first, "seed": first["seed"] - saved["seed"]}
    cells = [
        SavedCell(
            arm=arm,
            value=value,
            file=None,
            agent=None,
            problem=None,
            settings={**first, **own, **varied},
        )
        for value, varied in (changes(*saved["vary"]) if saved["vary"] else [(None, {})])
        for arm, (_, own) in zip(arms, sides, strict=True)
    ]
    return cells, range(saved["seed"], saved["seed"] + len(saved["trials"]) // len(cells))


def has_other_file(saved: Json, cell: SavedCell, contents: bytes, is_first: bool) -> bool:
    """Whether an agent's cell was made with another maze or problem's file than this. Format 3
    has this only for a maze, and a fingerprint for a problem."""
    if "trials" in saved:
        named: Json = {**saved["lesson_settings"], "layout": None}
        if contents and "env" in named:
            named["env"] = named["env"].rpartition(":")[2]
        then = hashlib.sha256(json.dumps(named, sort_keys=True).encode() + contents)
        return is_first and then.hexdigest()[:12] != saved["trials"][0]
    if saved["format"] == 2 and "env" in cell["settings"]:
        contents = _code_used_by(cell["settings"]["env"].rpartition(":")[2], contents)
        if saved["lesson"] == "study":
            contents = hashlib.sha256(contents).hexdigest().encode()
    return cell["file"] not in (None, hashlib.sha256(contents).hexdigest())


def _code_used_by(name: str, text: bytes) -> bytes:
    statements = ast.parse(text).body
    waiting = [x for x in statements if isinstance(x, ast.FunctionDef) and not x.decorator_list]
    used, names = [x for x in statements if x not in waiting], {name}
    while True:
        names |= {x.id for each in used for x in ast.walk(each) if isinstance(x, ast.Name)}
        used = [x for x in waiting if x.name in names]
        waiting = [x for x in waiting if x not in used]
        if not used:
            return "\n".join(ast.unparse(x) for x in statements if x not in waiting).encode()


def rename_outcomes(
    saved: Json, kind: type[RunSettings], file_of: Callable[[str, int, str | None], Path]
) -> None:
    """Give finished runs their present names. If this is cut short, it can be repeated."""
    cells, seeds = saved_plan(saved, kind)
    files = [(seed, file_of(x["arm"], seed, x["value"])) for seed in seeds for x in cells]
    old = {
        new: file
        for (seed, new), name in zip(files, saved.get("trials", ()), strict=False)
        for file in new.parent.iterdir()
        if file.name == f"{seed}-{name}.npz"
    }
    for new, file in old.items():
        archive.write_bytes(new, file.read_bytes())  # not a move, since equal arms share one file
    for file in old.values():
        file.unlink(missing_ok=True)


# ---------------------------------------------------------------------- a net's probes


def probe_inputs(keywords: Values) -> np.ndarray:
    """A saved agent holds its Q for these, which shows if its net has changed. They never may."""
    shape = tuple(keywords["n_features"])
    noise = np.random.RandomState(0).normal(size=(*shape, len(SIZES)))  # numpy never changes these
    mean, std = np.asarray(keywords["input_mean"]), np.asarray(keywords["input_std"])
    s = mean + std * np.moveaxis(noise * SIZES, -1, 0)
    if len(shape) == 3 and keywords.get("image_dtype", "uint8") == "uint8":
        return np.asarray(s).clip(0, 255).astype(np.uint8)
    return np.asarray(s, np.float32)


def _stock_q(keywords: Values, variables: dict[str, np.ndarray]) -> np.ndarray:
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
    return q * keywords["q_scale"]
