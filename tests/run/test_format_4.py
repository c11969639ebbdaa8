"""What format 4 saved still opens, whole. Those files are never made again."""

import shutil
from pathlib import Path

import numpy as np
from helpers import ROOT, rows

from dqnlab.__main__ import main
from dqnlab.run.folder import read_table


def test_a_run_keeps_every_row_and_goes_on_in_the_very_episode(capsys):
    shutil.copytree(ROOT / "tests/saved/format-4/lake", "run")
    before = {name: read_table(Path("run"), name) for name in ("episodes", "learning", "truth")}
    main("resume run --steps 360".split())
    assert "Going on from step 333.\n" in capsys.readouterr().out
    for name, table in before.items():
        now, kept = read_table(Path("run"), name), np.sum(table["step"] < 333)
        np.testing.assert_equal(*({x: y[:kept] for x, y in t.items()} for t in (now, table)))
    assert rows("run", "episodes")[36]["prob"] == "13.66666667"
    assert [rows("run", "episodes")[37][x] for x in ("step", "length")] == ["335", "5"]
