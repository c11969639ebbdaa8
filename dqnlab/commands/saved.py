"""Opening a saved run: its lesson, and its settings."""

from contextlib import suppress
from pathlib import Path
from types import ModuleType

from dqnlab import archive
from dqnlab.agent.base import NetworkState
from dqnlab.agent.interface import Agent
from dqnlab.agent.saving import AGENT_FILE, reading_agent
from dqnlab.archive import Data
from dqnlab.commands.lessons import lesson_named, script_named
from dqnlab.envs import loading
from dqnlab.errors import InputError
from dqnlab.lesson import AnyLesson, Lesson
from dqnlab.records import folder, sources
from dqnlab.settings import valid
from dqnlab.settings.lessons import ProblemSettings, RunSettings

HEADER = ("format", "lesson", "versions", "script")  # what settings.json has besides settings


def read_single_run(run: Path) -> Data:
    saved = folder.read_settings(run)
    if saved.get("lesson") == "double":
        raise InputError(f"{run} is a comparison, which keeps no agent. See its comparison.png.")
    if saved.get("lesson") == "study":
        raise InputError(f"{run} is a study. Name one of its runs: {run / 'ARM' / 'SEED'}")
    return saved


def open_run(run: Path, env: str | None, script: Path | None) -> tuple[AnyLesson, RunSettings]:
    """`env` and `script` are what the user typed, in place of the code that the run names."""
    saved = read_single_run(run)
    with archive.reading(run / folder.SETTINGS):
        lesson = _lesson_of(saved, script)
        if unknown := set(saved) - set(valid.declarations(lesson.settings)) - set(HEADER):
            raise InputError(
                f"{run / folder.SETTINGS} has the setting {min(unknown)!r}, which the lesson "
                f"{lesson.name} does not. Correct it. If a script of your own made the run, name "
                "that with --script FILE.py."
            )
        settings = lesson.settings.from_saved(saved)
    if isinstance(settings, ProblemSettings) and saved["format"] == 1:
        settings = settings.changed(n_features=_saved_features(run))
    return lesson, sources.as_saved(settings, run, env)


def open_agent(run: Path, script: Path | None) -> Agent:
    """From a run's folder or an agent's file, by the class that made it, if its script has that.
    Another class opens it only if its net is the same."""
    saved = read_single_run(run) if run.is_dir() else {"lesson": "train"}
    try:
        module = _script_of(saved, script)
    except InputError:
        if script:
            raise
        module = script_named("train")  # the run's own is gone, or is not trusted
    usual = getattr(module, "LESSON", None) or lesson_named("train")
    with reading_agent(run, usual.agent.kind) as state:
        own = vars(module).get(state.get("made_by", {}).get("class"))
    is_an_agent = isinstance(own, type) and issubclass(own, NetworkState)
    return (own if is_an_agent else usual.agent).load(run)  # type: ignore[union-attr]


def _script_of(saved: Data, script: Path | None) -> ModuleType:
    """The lesson's script: the one that the user names now, or the one that made the run."""
    if script:
        name = sources.trust(f"{script}:LESSON")
    elif saved.get("script"):
        name = sources.require_trusted(saved["script"], "--script FILE.py")
    else:
        return script_named(saved["lesson"])
    file, _ = loading.split(name)
    if not (file and file.is_file()):
        raise InputError(
            f"The run's script, {file}, does not exist. Name it with --script FILE.py."
        )
    return loading.run_file(file)


def _lesson_of(saved: Data, script: Path | None) -> AnyLesson:
    module = _script_of(saved, script)
    if not isinstance(getattr(module, "LESSON", None), Lesson):
        raise InputError(f"{module.__file__} must define LESSON, as run_gym.py does.")
    return module.LESSON


def _saved_features(run: Path) -> tuple[int, ...] | None:
    """Format 1 read some images in another way. Its agent's shape shows how."""
    with suppress(InputError):
        return tuple(archive.read(run / AGENT_FILE, "DeepQNetwork")["keywords"]["n_features"])
    with suppress(InputError):
        agent = archive.read(run / folder.CHECKPOINT, "checkpoint")["agent"]
        return tuple(agent["keywords"]["n_features"])
    return None
