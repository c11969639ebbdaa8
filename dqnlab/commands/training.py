"""One run of a lesson, from its command line to its summary."""

import math
import shlex
from collections.abc import Sequence
from contextlib import closing

from dqnlab import archive
from dqnlab.agent.interface import Agent
from dqnlab.classroom.explain import Explainer
from dqnlab.classroom.play import play
from dqnlab.errors import plain_errors
from dqnlab.lesson import Lesson, S
from dqnlab.log import Log
from dqnlab.plots import figures
from dqnlab.records import folder, sources, summary
from dqnlab.records.progress import Progress
from dqnlab.records.recorder import Recorder
from dqnlab.settings import flags
from dqnlab.signals import on_stop_signal


def run_lesson(lesson: Lesson[S], argv: Sequence[str] | None = None) -> None:
    """Train with the settings on the command line, in a new folder."""
    with plain_errors():
        train(lesson, sources.as_typed(flags.parse(lesson.settings, argv)))


def train(lesson: Lesson[S], settings: S, resume: bool = False, extend: bool = False) -> None:
    """Run the lesson's loop with its listeners. Then score, draw and show what it learned."""
    log = Log(settings)
    recorder, progress = Recorder(lesson.name, log), Progress(log)
    log.listeners += [recorder, progress, *([Explainer(log)] if settings.explain else [])]

    def stop() -> None:  # the first Ctrl-C ends the loop after this step, and the second at once
        if log.stopped:
            raise KeyboardInterrupt
        log.stopped = True

    with closing(recorder), closing(progress), on_stop_signal(stop):
        if resume:
            recorder.resume(extend)
        elif settings.out:
            folder.refuse_if_used(settings.out)
        lesson.train(settings, log)
        agent = _finish(lesson, log, recorder, progress)

    if not log.stopped:
        if lesson.watch_after(settings):
            play(agent, log.judge.task)
        for listener in log.listeners:
            listener.on_end()
    if settings.show and not log.stopped:
        figures.show(summary.pictures(log, agent).values())


def _finish(lesson: Lesson[S], log: Log, recorder: Recorder, progress: Progress) -> Agent:
    """Save the run, score the agent that it kept, and report. Returns that agent."""
    recorder.save_checkpoint()
    log.add_last_rows()
    progress.finish()
    seconds, path = log.seconds, recorder.path
    if log.best_score == -math.inf:  # no test chose an agent, so the last one stands
        log.keep_agent()
    agent = lesson.agent.load(path)
    found = summary.summarize(log, agent, recorder.kept()["step"], log.judge.score(agent), seconds)
    pictures = summary.pictures(log, agent)
    for name, draw in pictures.items():
        figures.save(draw, path / name)
    archive.write_json(path / folder.SUMMARY, found)

    print(*summary.in_words(found, log.judge.task.episode_word), sep="\n")
    if log.stopped:
        print(f"To go on: dqnlab resume {shlex.quote(str(path))}")
    print("Pictures:", ", ".join(str(path / name) for name in pictures), flush=True)
    return agent
