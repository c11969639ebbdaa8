"""Running a command: what it does to its process, and one run of a lesson from start to end."""

import ctypes
import inspect
import io
import os
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from dqnlab.agent.interface import Agent
from dqnlab.agent.tf1 import own_the_process
from dqnlab.archive import Json
from dqnlab.classroom.explain import Explainer
from dqnlab.classroom.play import play
from dqnlab.cli import users_script
from dqnlab.errors import DivergedError, plain_errors
from dqnlab.log import Listener, Log
from dqnlab.plots import figures
from dqnlab.records import SETTINGS
from dqnlab.run import folder, sources, summary
from dqnlab.run.lesson import AnyLesson, Lesson, S
from dqnlab.run.progress import Progress
from dqnlab.run.recorder import Recorder
from dqnlab.settings import flags, source
from dqnlab.settings.lessons import RunSettings
from dqnlab.system import dqnlab_command, on_stop_signal


@contextmanager
def as_a_command() -> Iterator[None]:
    own_the_process()
    warnings.filterwarnings("ignore", "pkg_resources is deprecated")  # by pygame, to its makers
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if stream is None:  # pythonw has neither
            setattr(sys, name, open(os.devnull, "w", encoding="utf-8"))  # noqa: SIM115
        elif isinstance(stream, io.TextIOWrapper) and not stream.isatty():
            stream.reconfigure(encoding="utf-8", errors="replace")  # a code page lacks some letters
    if sys.platform == "win32":  # or Windows stretches our windows, and blurs them
        with suppress(OSError, AttributeError):
            ctypes.windll.shcore.SetProcessDpiAwareness(1)
    with plain_errors():
        yield


def run_command(
    kind: type[flags.C], action: Callable[[flags.C], Json | None], argv: Sequence[str] | None
) -> None:
    """Read the flags, and act on them. An experiment with a failed run gives exit status 1."""
    with as_a_command():
        summary = action(flags.command(kind, argv))
    if summary and summary["failed"]:
        raise SystemExit(1)


def run_lesson(lesson: Lesson[S], argv: Sequence[str] | None = None) -> None:
    """Train with the settings on the command line, in a new folder."""
    with as_a_command():
        source.refuse_stray_lines(lesson.settings, Path(inspect.getfile(lesson.train)))
        run_and_show(lesson, sources.as_typed(flags.parse(lesson.settings, argv)))


def run_and_show(
    lesson: Lesson[S], settings: S, resume: bool = False, extend: bool = False
) -> None:
    lesson, log = lesson.with_class_of(settings), Log(settings)
    agent, path = _run(lesson, log, resume, extend)
    paths: dict[Listener, Path] = {}  # of each listener's latest run

    def run_again(settings: RunSettings, extend: bool, listener: Listener) -> None:
        if extend:
            latest = paths.get(listener, path)
            settings = sources.as_saved(settings.changed(out=latest), latest)
        listener.log = Log(settings)
        _, paths[listener] = _run(lesson, listener.log, extend, extend, listener)

    if not log.stopped and lesson.watch_after(settings):
        play(agent, log.judge.task)
    for listener in log.listeners:
        listener.on_end(run_again)
    if settings.show and not log.stopped:
        figures.show(summary.pictures(log, agent, lesson.comparison).values())


def _run(
    lesson: AnyLesson, log: Log, resume: bool, extend: bool, *others: Listener
) -> tuple[Agent, Path]:
    """Run the loop with its listeners. Then score and draw. Returns the agent and its folder."""
    settings, script = log.settings, users_script(lesson)
    recorder = Recorder(log, lesson, sources.Source(f"{script}:LESSON").typed() if script else None)
    progress = Progress(recorder)
    log.listeners += [recorder, progress, *([Explainer(log)] if settings.explain else []), *others]

    def stop() -> None:  # the first Ctrl-C ends the loop after this step, and the second at once
        if log.stopped or not log.started:
            raise KeyboardInterrupt
        log.stopped = True

    with closing(recorder), closing(log), closing(progress), on_stop_signal(stop):
        if resume:
            recorder.resume(extend)
        elif settings.out:
            folder.refuse_if_used(settings.out)
        with _keeping_the_run(log, recorder, checkpoint=True):
            lesson.run(log)
        recorder.save_checkpoint()
        with _keeping_the_run(log, recorder, checkpoint=False):
            agent, _, found = recorder.score()
            progress.finish(found.seconds)
            pictures = summary.pictures(log, agent, lesson.comparison)
            for name, draw in pictures.items():
                figures.save(draw, recorder.path / name)
            recorder.finish(found)

    print(*summary.in_words(found, log.judge.task.episode_word), sep="\n")
    if log.stopped:
        print("To go on:", dqnlab_command("resume", recorder.path))
    elif lesson.comparison:
        print(summary.ONE_PAIR, dqnlab_command("double", *lesson.comparison.split()))
    print("Pictures:", ", ".join(str(recorder.path / name) for name in pictures), flush=True)
    return agent, recorder.path


@contextmanager
def _keeping_the_run(log: Log, recorder: Recorder, checkpoint: bool) -> Iterator[None]:
    """After an error, save what can be saved, and add how to go on to the error's message."""
    try:
        yield
    except Exception as error:
        if log.started:
            with suppress(OSError, DivergedError):  # then the last checkpoint stands
                if checkpoint:
                    recorder.save_after(error)
                figures.save(summary.curves(log), recorder.path / "curves.png")
            diverged = isinstance(error, DivergedError)
            first = f"lower learning_rate in its {SETTINGS}" if diverged else "mend the cause"
            error.add_note(
                f"The run so far is kept in {recorder.path}. To go on, {first}, and then: "
                + dqnlab_command("resume", recorder.path)
            )
        raise
