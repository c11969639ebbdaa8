"""Opening the maze's classroom, on a Python that may have no Tk."""

from dqnlab.agent.base import NetworkState
from dqnlab.classroom.window import open_window
from dqnlab.log import Log
from dqnlab.measure.grids import MazeJudge


def open_classroom(agent: NetworkState, judge: MazeJudge, log: Log, paused: bool) -> None:
    title, otherwise = "dqnlab: the maze", "the maze trains without its window"
    if log.asked_by:  # the window is open already
        log.listeners.append(log.asked_by(agent, judge, log, paused))
    elif root := open_window(title, otherwise, log.notes.append):
        from dqnlab.classroom.room import Classroom

        log.listeners.append(Classroom(root, judge).show(agent, judge, log, paused))
