"""`dqnlab study`."""

from collections.abc import Sequence

from dqnlab import archive
from dqnlab.archive import Data
from dqnlab.commands.lessons import lesson_named
from dqnlab.commands.sweeps import run_sweep
from dqnlab.envs.loading import split
from dqnlab.errors import InputError
from dqnlab.records import folder, sources
from dqnlab.studies.runs import Runs
from dqnlab.studies.study import ARMS, StudySettings, arm_name, plan_study
from dqnlab.studies.study_report import report_study


def study(settings: StudySettings, resuming: bool = False) -> Data:
    """If `out` holds this study already, its runs are kept, and only the new ones are made."""
    if not settings.env:
        raise InputError("Name the problem to study: dqnlab study FILE.py:NAME")
    settings = settings.changed(
        env=sources.trust(settings.env), baseline=tuple(map(sources.trust, settings.baseline))
    )
    saved = {}
    if settings.out and (settings.out / folder.SETTINGS).exists():
        saved = folder.read_settings(settings.out)
    if saved.get("lesson") == "study":
        with archive.reading(settings.out / folder.SETTINGS):  # type: ignore[operator]
            settings = _joined(StudySettings.from_saved(saved), settings)
    lesson = lesson_named("train")
    plan = plan_study(settings, lesson)
    for cell in saved["cells"] if resuming else ():  # as they were, even if defaults have changed
        if (cell["arm"], cell["value"]) in plan.cells and cell["arm"] not in _redefined(
            saved, settings
        ):
            before = lesson.settings.from_saved(cell["settings"])
            plan.cells[cell["arm"], cell["value"]] = before.changed(env=settings.env)
    with Runs("study", settings, plan) as runs:
        runs.train(plan.keys)
        return report_study(runs, plan)


def _redefined(saved: Data, settings: StudySettings) -> set[str]:
    return {arm_name(arm) for arm in settings.arms if arm not in (saved["arms"] or ARMS)}


def _joined(before: StudySettings, now: StudySettings) -> StudySettings:
    """A study only grows: it keeps the arms, baselines and seeds that it had."""
    arms = {arm_name(arm): arm for arm in (*(before.arms or ARMS), *now.arms)}
    rules = {split(rule)[1]: rule for rule in (*before.baseline, *now.baseline)}
    trusted = [
        sources.require_trusted(rule, "--baseline FILE.py:FUNCTION") for rule in rules.values()
    ]
    return now.changed(
        arms=tuple(arms.values()), baseline=tuple(trusted), seeds=now.seeds or before.seeds
    )


def main(argv: Sequence[str] | None = None) -> None:
    run_sweep(StudySettings, study, argv)
