"""Reading a comparison's plan from its folder, in the present format or in format 1.

Format 1 saved only the first run's settings, and named each finished run by a hash of its own.
"""

import hashlib
import json
from pathlib import Path

from dqnlab import archive
from dqnlab.archive import Data
from dqnlab.envs.loading import split
from dqnlab.settings.lessons import RunSettings
from dqnlab.studies.comparison import ComparisonSettings, changes_of_cells
from dqnlab.studies.plan import result_file
from dqnlab.studies.trial import Key


def saved_cells(saved: Data, kind: type[RunSettings], file: bytes | None) -> list[Data]:
    """As `Plan.cells_to_save` gives them. `file` is the user's file as it is now.

    A cell's `file` is None if it is known to be that very file.
    """
    if "cells" in saved:
        return list(saved["cells"])
    first = {**saved["first_run"], "seed": saved["first_run"]["seed"] - saved["seed"]}
    named: Data = {**saved["lesson_settings"], "layout": None}
    if file and "env" in named:
        named["env"] = split(named["env"])[1]
    then = hashlib.sha256(json.dumps(named, sort_keys=True).encode() + (file or b"")).hexdigest()
    unchanged = then[:12] == saved["trials"][0]
    changes = changes_of_cells(kind, ComparisonSettings.from_saved(saved))
    return [
        dict(arm=arm, value=value, file=None if unchanged else "changed", settings={**first, **own})
        for (arm, value), own in changes.items()
    ]


def saved_seeds(saved: Data) -> range:
    count = saved["seeds"]
    if "cells" not in saved:
        count = len(saved["trials"]) // 2 // max(len(saved["vary"]) - 1, 1)
    return range(saved["seed"], saved["seed"] + count)


def rename_results(path: Path, saved: Data, cells: list[Data]) -> None:
    """Give format 1's finished runs their present names. If it is cut short, it can be repeated."""
    if "cells" in saved:
        return
    keys = [Key(x["arm"], seed, x["value"]) for seed in saved_seeds(saved) for x in cells]
    found = {file.name: file for file in (path / "seeds").glob("*.npz")}
    old = {
        key: found.get(f"{key.seed}-{x}.npz") for key, x in zip(keys, saved["trials"], strict=True)
    }
    for key, file in old.items():
        if file:
            archive.write_bytes(result_file(path, key), file.read_bytes())  # equal arms share one
    for file in filter(None, old.values()):
        file.unlink(missing_ok=True)
