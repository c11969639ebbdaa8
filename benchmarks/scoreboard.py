"""Measure dqnlab, beside Stable-Baselines3 where it can do the same, and write docs/results.md.

    uv run --extra box2d --with bsuite==0.3.6 benchmarks/scoreboard.py [PART...]

Run it on an idle machine. Each part rewrites its own figures on the page as it ends.
"""

import argparse
import importlib.metadata
import os
import platform
import re
from pathlib import Path

import atari
import book
import chance
import comparisons
import course
import exam
import kills
import launch
import memory
import mutants
import pong
import reading
import seeds
import speed
import toggle
import untuned
import waits
from common import peer

from dqnlab import archive
from dqnlab.run import folder

PAGE = Path(__file__).resolve().parent.parent / "docs/results.md"
PARTS = {
    part.__name__: part
    for part in (
        *(speed.small_net, launch.launch, speed.book, speed.large_memory),
        *(waits.against_release, waits.wide_update, waits.sizes, waits.commands, waits.long_run),
        *(comparisons.double, comparisons.known_cases, seeds.lessons, toggle.toggle),
        seeds.gym_tasks,
        *(kills.kills, memory.memory, mutants.mutants, reading.reading),
        *(untuned.optimum, untuned.ablations, untuned.optimum_peer, untuned.mazes),
        *(comparisons.study, comparisons.false_claims, chance.idle_problems, course.course),
        *(exam.exam, exam.exam_peer, pong.crowded, pong.pong, atari.atari),
        *(comparisons.pixel_bias, book.book_run),
    )
}


def machine() -> str:
    processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    versions = {name: importlib.metadata.version(name) for name in folder.LIBRARIES}
    versions = {"Python": platform.python_version(), **versions, **peer("versions", 1)}
    return (
        f"Machine: {os.cpu_count()} cores of {(processor or [platform.machine()])[0]}, Linux; "
        f"{', '.join(map(' '.join, versions.items()))}."
    )


def write(figures: dict[str, str]) -> None:
    """Each figure takes the place of what stands between `<!-- NAME -->` and `<!-- end -->`."""
    page = PAGE.read_text("utf-8")
    for name, text in figures.items():
        print(f"{name}:\n{text}", flush=True)
        place = re.search(rf"<!-- {name} -->\s*(.+?)\s*<!-- end -->", page, re.S)
        if not place:
            raise SystemExit(f"{PAGE} has no place for <!-- {name} -->.")
        page = page[: place.start(1)] + text + page[place.end(1) :]
    PAGE.write_text(page, "utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("parts", nargs="*", help=f"by default all of: {', '.join(PARTS)}")
    parser.add_argument("--out", type=Path, help="a folder for the runs, or an old one to go on in")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"no part named {', '.join(unknown)}. The parts are: {', '.join(PARTS)}")
    out = arguments.out or archive.new_folder("scoreboard")
    write({"machine": machine()})
    for name in arguments.parts or PARTS:
        print(f"== {name}, in {out / name}", flush=True)
        (out / name).mkdir(parents=True, exist_ok=True)
        write(PARTS[name](out / name))
