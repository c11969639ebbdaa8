"""The general preset on games with sticky actions, beside Dopamine's published curves."""

from functools import partial
from pathlib import Path
from typing import Any

import joblib
import numpy as np
from common import PICTURES, kept, table
from matplotlib.figure import Figure
from pong import measure

from dqnlab.palette import COLOURS
from dqnlab.plots import figures as plots
from dqnlab.run.folder import read_table

SEEDS = {"Pong": 3, "Breakout": 1, "Boxing": 1, "Freeway": 1, "Qbert": 1}
TIMED = ("Pong", 2)  # this run has the machine to itself. A quick emulator makes the aim hardest
# Castro et al. 2018, from baselines/atari/data in google/dopamine: the mean training return.
MILLIONS = (1, 2, 5, 50)
DOPAMINE = {
    "DQN": {
        "Pong": (-16.6, -8.5, 5.7, 16.6),
        "Breakout": (6.7, 16.3, 52.9, 96.2),
        "Boxing": (-0.5, 25.7, 71.3, 78.0),
        "Freeway": (2.6, 6.9, 19.6, 26.3),
        "Qbert": (674, 1_765, 3_831, 10_118),
    },
    "Rainbow": {
        "Pong": (-16.5, 10.7, 18.4, 20.2),
        "Breakout": (15.6, 32.4, 67.4, 120.1),
        "Boxing": (8.4, 47.1, 95.1, 98.6),
        "Freeway": (27.5, 31.9, 32.6, 33.7),
        "Qbert": (1_189, 4_047, 12_940, 17_383),
    },
}


def one(folder: Path, game: str, seed: int) -> dict[str, Any]:
    run = folder / f"{game}-{seed}"
    return kept(run.with_suffix(".json"), partial(measure, run, seed, f"ALE/{game}-v5"))


def atari(folder: Path) -> dict[str, str]:
    alone = one(folder, *TIMED)
    work = [(game, seed) for game in SEEDS for seed in range(SEEDS[game])]
    found = joblib.Parallel(-1, prefer="threads")(joblib.delayed(one)(folder, *x) for x in work)
    runs, rows = dict(zip(work, found, strict=True)), []
    for (game, seed), x in runs.items():
        dqn, rainbow = (f"{scores[game][0]:,}" for scores in DOPAMINE.values())
        rows.append([
            game, seed, f"**{x['score']:,.1f}** ± {x['score_error']:.1f}",
            f"{x['reward_100']:,.1f}", dqn, rainbow, f"{x['processor'] / 60:.0f}",
            f"{x['gib']:.1f}",
        ])  # fmt: skip
    plots.save(partial(draw, folder, runs), PICTURES / "atari.png")
    header = "game; seed; score; last 100 training games; DQN; Rainbow; core minutes; GiB"
    pong = np.median([runs["Pong", seed]["score"] for seed in range(SEEDS["Pong"])])
    return {
        "atari": table(header.split("; "), rows),
        "atari_pong": f"{pong:.1f}",
        "atari_alone": f"{alone['launch'] / 60:.0f} minutes from launch to exit, which is "
        f"**{alone['millions']:.2f}** million bare steps",
    }


def draw(folder: Path, runs: dict[tuple[str, int], dict[str, Any]], figure: Figure) -> None:
    figure.set_size_inches(11, 6.4)
    *panels, spare = figure.subplots(2, 3).flat
    for axes, game in zip(panels, SEEDS, strict=True):
        for seed in range(SEEDS[game]):
            games = read_table(folder / f"{game}-{seed}", "episodes")
            label = "_" * (seed > 0) + "dqnlab"  # a legend leaves out a name that begins so
            plots.smoothed(axes, games["step"] / 1e6, games["reward"], COLOURS[0], label, 50)
        minutes = np.median([runs[game, seed]["processor"] for seed in range(SEEDS[game])]) / 60
        axes.axvline(1, color=COLOURS[0], linestyle=":", linewidth=1, label="our runs end")
        for (name, scores), colour in zip(DOPAMINE.items(), COLOURS[1:], strict=False):
            axes.plot(MILLIONS, scores[game], "o--", color=colour, label=f"Dopamine's {name}")
        axes.set(xscale="log", xlim=(0.05, 60), xlabel="million steps")
        axes.set_xticks((0.1, 1, 10, 50), ("0.1", "1", "10", "50"))
        axes.set_title(f"{game}: a run of ours takes {minutes:.0f} core minutes", size=10)
    for axes in panels[::3]:
        axes.set_ylabel("reward of a training game")
    spare.legend(*panels[0].get_legend_handles_labels(), loc="center")
    spare.axis("off")
    figure.suptitle("With sticky actions. The dots are Castro et al. 2018")
