"""One run of a lesson, from its command line to its summary."""

import inspect
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from dqnlab import archive
from dqnlab.agent.interface import Agent
from dqnlab.classroom.explain import Explainer
from dqnlab.classroom.play import play
from dqnlab.commands.lessons import users_script
from dqnlab.commands.process import as_a_command
from dqnlab.errors import DivergedError
from dqnlab.lesson import AnyLesson, Lesson, S
from dqnlab.log import Log
from dqnlab.plots import figures
from dqnlab.records import folder, sources, summary
from dqnlab.records.progress import Progress
from dqnlab.records.recorder import Recorder
from dqnlab.settings import flags, source
from dqnlab.shell import dqnlab_command
from dqnlab.signals import on_stop_signal


def run_lesson(lesson: Lesson[S], argv: Sequence[str] | None = None) -> None:
    """Train with the settings on the command line, in a new folder."""
    with as_a_command():
        source.refuse_stray_lines(lesson.settings, Path(inspect.getfile(lesson.train)))
        run_and_record(lesson, sources.as_typed(flags.parse(lesson.settings, argv)))


def run_and_record(
    lesson: Lesson[S], settings: S, resume: bool = False, extend: bool = False
) -> None:
    """Make the run, and then any that the user asks for in its window."""
    log = Log(settings)
    while (path := _one_run(lesson, log, resume, extend)) and log.sequel:
        following, extend, attend = log.sequel
        if resume := extend:
            following = sources.as_saved(following.changed(out=path), path, None)
        log = Log(following)
        log.asked_by = attend


def _one_run(lesson: AnyLesson, log: Log, resume: bool, extend: bool) -> Path:
    """Run the loop with its listeners. Then score, draw and show. Returns the run's folder."""
    settings = log.settings
    script = users_script(lesson)
    recorder = Recorder(lesson, log, sources.trust(f"{script}:LESSON") if script else None)
    progress = Progress(log)
    log.listeners += [recorder, progress, *([Explainer(log)] if settings.explain else [])]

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
            lesson.train(settings, log)
        recorder.save_checkpoint()
        with _keeping_the_run(log, recorder, checkpoint=False):
            agent = _finish(lesson, log, recorder, progress)

    if not log.stopped:
        if lesson.watch_after(settings):
            play(agent, log.judge.task)
        for listener in log.listeners:
            listener.on_end()
    if settings.show and not log.stopped:
        figures.show(summary.pictures(log, agent, lesson.comparison).values())
    return recorder.path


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
            first = (
                f"lower learning_rate in its {folder.SETTINGS}" if diverged else "mend the cause"
            )
            error.add_note(
                f"The run so far is kept in {recorder.path}. To go on, {first}, and then: "
                + dqnlab_command("resume", recorder.path)
            )
        raise


def _finish(lesson: Lesson[S], log: Log, recorder: Recorder, progress: Progress) -> Agent:
    """Score the agent that the run keeps, and report. Returns that agent."""
    seconds, path = log.seconds, recorder.path
    agent, scores = log.choose_and_score(lambda: log.agent.load_alike(path))
    progress.finish(seconds)
    found = summary.summarize(log, agent, recorder.kept["step"], scores, seconds)
    pictures = summary.pictures(log, agent, lesson.comparison)
    for name, draw in pictures.items():
        figures.save(draw, path / name)
    archive.write_json(path / folder.SUMMARY, found)

    print(*summary.in_words(found, log.judge.task.episode_word), sep="\n")
    if log.stopped:
        print("To go on:", dqnlab_command("resume", path))
    elif lesson.comparison:
        print(summary.ONE_PAIR, dqnlab_command("double", *lesson.comparison.split()))
    print("Pictures:", ", ".join(str(path / name) for name in pictures), flush=True)
    return agent
