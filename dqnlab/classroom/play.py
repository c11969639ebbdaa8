"""Watching a saved agent play, beside live bars of its Q values."""

import copy
import itertools
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from dqnlab import archive
from dqnlab.agent.interface import Agent
from dqnlab.classroom.window import keep_alive, open_window, zoom
from dqnlab.envs.problem import Problem
from dqnlab.envs.tasks import Env, Task
from dqnlab.errors import InputError
from dqnlab.measure.problems import require_fit
from dqnlab.measure.rollouts import greedy, moves
from dqnlab.palette import BLUE, ORANGE, amount

if TYPE_CHECKING:
    import tkinter

HEIGHT, PANEL, MARGIN = 336, 304, 12  # pixels; video encoders want multiples of 16
MOST_BARS = 18
LONGEST_GIF = 5_000  # frames; a GIF is put together in memory


class Frame(NamedTuple):
    picture: np.ndarray | None  # RGB, or None if the environment cannot draw itself
    q: np.ndarray | None  # None once the episode is over
    total_reward: float


def play(
    agent: Agent,
    task: Task,
    record: Path | None = None,
    show: bool = True,
    seed: int = 0,
    steps: int | None = None,
) -> None:
    """One greedy episode: into a file if one is named, and otherwise in a window."""
    if record and record.suffix.lower() not in (".gif", ".mp4"):
        raise InputError(f"--record {record}: the name must end in .gif or .mp4.")
    if record and record.exists():
        raise InputError(f"{record} already exists. Choose another name, or delete it.")
    root = None
    if show and not record:
        root = open_window("dqnlab play", "the agent plays unseen; --record FILE.gif would film it")
    is_gif = record and record.suffix.lower() == ".gif"
    limit = steps or (LONGEST_GIF if is_gif else None)
    with task.make("rgb_array" if record or root else None) as env:
        names = task.action_names
        if isinstance(env, Problem):
            require_fit(env, task.name, agent.get_state(memory=False)["keywords"])
            names = env.actions.labels()
        painter = Painter(names)
        pictures = map(painter.paint, itertools.islice(film(agent, env, seed), limit and limit + 1))
        if record:
            record.parent.mkdir(parents=True, exist_ok=True)
            (_write_gif if is_gif else _write_mp4)(record, pictures, task.frames_a_second)
            print(f"Recorded in {record}")
        elif root:
            _show(root, pictures, task.frames_a_second)
        else:
            for _ in pictures:
                pass
    ending = "" if painter.last.q is None else f", before the {task.episode_word} was over"
    if not ending and isinstance(env, Problem) and env.was_cut:
        ending = ", where the episode was cut off"
    print(f"Reward {painter.last.total_reward:.4g} in {painter.step:,} steps{ending}.")


def film(agent: Agent, env: Env, seed: int) -> Iterator[Frame]:
    """One greedy episode, as pictures."""

    def render() -> Any:
        return env.render() if env.render_mode == "rgb_array" else None

    episode = moves(env, greedy(agent), *env.reset(seed=seed))
    picture, total = copy.copy(render()), 0.0  # the next move may draw over it
    for move in episode:
        yield Frame(picture, move.q, total)
        picture, total = copy.copy(render()), total + move.reward
    yield Frame(picture, None, total)


class Painter:
    """Draws a frame of the game with the bars to its right."""

    last: Frame

    def __init__(self, action_names: Sequence[str]) -> None:
        self.names, self.step = action_names, -1
        self.font = ImageFont.load_default(14)
        self.q = np.zeros(1)
        self.low = self.high = 0.0  # the bars' scale, which only ever widens

    def paint(self, frame: Frame) -> Image.Image:
        self.last, self.step = frame, self.step + 1
        self.q = self.q if frame.q is None else frame.q
        width = 0
        if frame.picture is not None:
            width = round(frame.picture.shape[1] * HEIGHT / frame.picture.shape[0] / 16) * 16
        image = Image.new("RGB", (width + PANEL, HEIGHT), "white")
        if frame.picture is not None:
            image.paste(
                Image.fromarray(frame.picture).resize((width, HEIGHT), Image.Resampling.BOX)
            )
        draw, left = ImageDraw.Draw(image), width + MARGIN
        draw.text(
            (left, 8), f"step {self.step:,}    reward {frame.total_reward:.4g}", "black", self.font
        )
        draw.text((left, 30), "Q of each action; orange is chosen", "#555555", self.font)
        self._bars(draw, left)
        return image

    def _bars(self, draw: ImageDraw.ImageDraw, left: int) -> None:
        q, legal = self.q, self.q[np.isfinite(self.q)]
        self.low, self.high = min(self.low, legal.min()), max(self.high, legal.max())
        start, room = left + 84, PANEL - 2 * MARGIN - 84 - 68

        def x(value: float) -> float:
            return start + room * (value - self.low) / max(self.high - self.low, 1e-9)

        shown = np.sort(np.argsort(-q, kind="stable")[:MOST_BARS])
        pitch = min((HEIGHT - 64) / len(shown), 44)
        for place, action in enumerate(shown):
            y = 58 + (place + 0.5) * pitch
            name = self.names[action][:11]
            draw.text((left, y), name.lower(), "black", self.font, anchor="lm")
            number = amount(q[action]) if np.isfinite(q[action]) else "illegal"
            draw.text((left + PANEL - 2 * MARGIN, y), number, "black", self.font, anchor="rm")
            if np.isfinite(q[action]):
                ends = sorted([x(0), x(q[action])])
                colour = ORANGE if action == q.argmax() else BLUE
                draw.rectangle((ends[0], y - pitch * 0.35, ends[1], y + pitch * 0.35), colour)
        draw.line((x(0), 58, x(0), 58 + pitch * len(shown)), "black")


def _write_gif(path: Path, pictures: Iterator[Image.Image], rate: int) -> None:
    small = (picture.quantize(64, Image.Quantize.FASTOCTREE) for picture in pictures)
    with archive.replacing(path) as file:
        next(small).save(
            file, "GIF", save_all=True, append_images=small, duration=1000 / rate, loop=0
        )


def _write_mp4(path: Path, pictures: Iterator[Image.Image], rate: int) -> None:
    import imageio.v2

    # An absolute path, so that nothing can take the name for an option or an address.
    with imageio.v2.get_writer(path.resolve(), fps=rate, quality=8) as video:
        for picture in pictures:
            video.append_data(np.asarray(picture))


def _show(root: "tkinter.Tk", pictures: Iterator[Image.Image], rate: int) -> None:
    import tkinter

    from PIL import ImageTk

    label, closed = tkinter.Label(root, borderwidth=0), tkinter.BooleanVar(root)
    label.pack()
    root.protocol("WM_DELETE_WINDOW", lambda: closed.set(True))
    due = time.monotonic()

    def is_waiting() -> bool:
        return not closed.get() and time.monotonic() < due

    for picture in pictures:
        image = ImageTk.PhotoImage(ImageOps.scale(picture, zoom(root)), master=root)
        label.configure(image=image)
        due = max(due + 1 / rate, time.monotonic())
        keep_alive(root, is_waiting)
        if closed.get():
            break
    due += 1  # to see the end
    keep_alive(root, is_waiting)
    root.destroy()
