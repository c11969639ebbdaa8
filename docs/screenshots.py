"""The pictures that are taken of a screen: the classroom, and the graph in TensorBoard."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from PIL import Image, ImageGrab
from tensorboard import program

from RL_brain import DeepQNetwork

WINDOW = (0, 0, 1300, 690)


def classroom(pictures: Path) -> None:
    screen = ["Xvfb", "-displayfd", "1", "-screen", "0", "1366x768x24", "-nolisten", "tcp"]
    with subprocess.Popen([*screen, "-terminate"], stdout=subprocess.PIPE, text=True) as server:
        display = ":" + server.stdout.readline().strip()
        env, frames = {**os.environ, "DISPLAY": display}, []

        def film(seconds: float, *actions: str) -> None:
            if actions:
                subprocess.run(["xdotool", *actions], env=env, check=True)
            for _ in range(int(seconds * 4)):
                time.sleep(0.2)
                frames.append(ImageGrab.grab(WINDOW, xdisplay=display))

        command = [sys.executable, "-m", "dqnlab", "maze", "--paused"]
        with subprocess.Popen(command, env=env, stdout=subprocess.PIPE) as maze:
            maze.stdout.readline()
            time.sleep(2)
            film(0.5, "mousemove", "1290", "680")
            for key in ("Right", "Down", "Left", "Down", "Right", "Right"):
                film(0.25, "key", key)
            film(1)
            frames[-1].save(pictures / "by-hand.png", optimize=True)
            film(7, "key", "space")
            film(2, "key", "u")
            frames[-1].save(pictures / "classroom.png", optimize=True)
            film(3, "key", "x")
            frames.clear()
            film(30, "key", "b")
            frames[-1].save(pictures / "both.png", optimize=True)
            subprocess.run(["xdotool", "key", "Escape"], env=env, check=True)
            maze.communicate()
    small = [frame.resize((910, 483), Image.Resampling.LANCZOS) for frame in frames[8::3]]
    first, *rest = (frame.quantize(64, Image.Quantize.FASTOCTREE) for frame in small)
    timing = dict(duration=[400] * len(rest) + [3_000], loop=0)
    first.save(pictures / "classroom.gif", save_all=True, append_images=rest, **timing)


def graph(pictures: Path) -> None:
    with tempfile.TemporaryDirectory() as logs, tempfile.TemporaryDirectory() as profile:
        DeepQNetwork(4, 2, output_graph=logs)
        board = program.TensorBoard()
        board.configure(logdir=logs, host="127.0.0.1", port=0, load_fast="false")
        address = board.launch()
        time.sleep(5)
        flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-sync "
        flags += "--disable-background-networking --disable-component-update --hide-scrollbars "
        flags += "--window-size=1400,900 --force-device-scale-factor=2 --virtual-time-budget=30000"
        flags += " --no-sandbox" * (os.geteuid() == 0)
        command = [
            shutil.which("chromium") or "chromium",
            *flags.split(),
            f"--user-data-dir={profile}",
        ]
        subprocess.run(
            [*command, f"--screenshot={pictures / 'graph.png'}", f"{address}#graphs"],
            check=True,
            capture_output=True,
        )
    Image.open(pictures / "graph.png").crop((704, 140, 1920, 540)).save(pictures / "graph.png")
