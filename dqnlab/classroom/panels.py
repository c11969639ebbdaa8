"""Filling the classroom's maps and charts from the real agents."""

from collections.abc import Sequence

import matplotlib
import numpy as np

from dqnlab.classroom.canvases import Board, Line, draw_chart, draw_scale
from dqnlab.classroom.sides import Side
from dqnlab.classroom.view import View
from dqnlab.envs.grids import GOAL, PIT, Cell, place
from dqnlab.palette import ACTIONS, COLOURS, ERRORS, value_colours

EVAL, TARGET, EXACT, ERROR = range(4)  # the views of a map
MEANINGS = (
    "Q of the net that acts",
    "Q of the frozen copy",
    "Q* from the rules",
    "eval net minus Q*",
)
RECENT = 20  # episodes


def shown_values(side: Side, choice: int) -> tuple[np.ndarray, np.ndarray]:
    """A view's numbers, and the Q whose largest get arrows: [rows, columns, 4]."""
    agent, grid, shape = side.agent, side.judge.grid, (*side.maze.shape, 4)
    net = agent.q_next if choice == TARGET else agent.q_eval
    q = agent.sess.run(net, {agent.s: grid.observations, agent.s_: grid.observations})
    q = grid.exact_q if choice == EXACT else q
    numbers = q - grid.exact_q if choice == ERROR else q
    return numbers.reshape(shape), q.reshape(shape)


def draw_maps(view: View, sides: Sequence[Side]) -> None:
    """They share one scale of colours."""
    choice, start = view.chosen_view.get(), sides[0].judge.best_start
    values = [shown_values(side, choice) for side in sides]
    seen = np.array([numbers[sides[0].maze.layout.reachable] for numbers, _ in values])
    highest, limit = max(seen.max(), 1.5), max(np.abs(seen).max(), min(abs(start), 0.5), 1e-6)

    def colours(x: np.ndarray) -> np.ndarray:
        if choice == ERROR:
            return matplotlib.colormaps[ERRORS](0.5 + 0.4 * x / limit, bytes=True)[..., :3]
        return value_colours(x, highest, start)

    for side, board, caption, (numbers, q) in zip(
        sides, view.boards, view.captions, values, strict=False
    ):
        path = _greedy_path(side)
        board.layout = side.maze.layout
        board.path = side.walk.path if side.walk else path if len(sides) > 1 else ()
        board.agent = side.walk.path[-1] if side.walk else side.maze.position
        best = np.isclose(q, q.max(axis=2, keepdims=True), rtol=1e-9, atol=0)
        board.draw(numbers, best, colours(numbers))
        caption.configure(text=f"{_on_bias(side)}\n{_on_path(side, path)}")
    faint = [start] if 0 < start < 0.2 else []
    ticks = (-limit, 0, limit) if choice == ERROR else (-1, 0, *faint, 1, highest)
    draw_scale(view.scale, view.font, colours, ticks, MEANINGS[choice])


def on_a_cell(side: Side, board: Board, choice: int) -> str:
    """The numbers of the cell under the pointer, if there are any."""
    if not (board.pointed_at and side.maze.layout.reachable[board.pointed_at]):
        return ""
    numbers = shown_values(side, choice)[0][board.pointed_at]
    each = (f"{name} {x:.4g}" for name, x in zip(ACTIONS, numbers, strict=True))
    return f"Cell {place(board.pointed_at)}:  {',  '.join(each)}"


def _greedy_path(side: Side) -> Sequence[Cell]:
    grid = side.judge.grid
    return () if grid.moves is None else grid.greedy_path(side.agent.q_values(grid.observations))


def _on_bias(side: Side) -> str:
    q, earned = side.judge.values(side.agent)
    name = "Double DQN" if side.agent.double_q else "Natural DQN"
    return f"{name}: mean max Q {q.mean():z.2f}, really earned {earned.mean():z.2f}"


def _on_path(side: Side, path: Sequence[Cell]) -> str:
    if not path:  # on a slippery floor, there is no one path
        return ""
    row, column = path[-1]
    endings = {GOAL: f"reaches the goal in {len(path) - 1} moves", PIT: "falls into a pit"}
    return f"Its greedy path {endings.get(side.maze.layout.rows[row][column], 'does not arrive')}."


def draw_curves(view: View, sides: Sequence[Side]) -> None:
    """Each side has its own colour, on the same axes."""
    values, rewards, costs = list[Line](), list[Line](), list[Line]()
    for side, colour in zip(sides, COLOURS, strict=False):
        truth, episodes = side.log.curves["truth"], side.log.curves["episodes"]
        values.append(Line(colour, truth["step"], truth["true_value"], dashed=True))
        values.append(Line(colour, truth["step"], truth["q"]))
        rewards.append(Line(colour, episodes["step"], _recent_means(episodes["reward"])))
        costs.append(Line(colour, side.update_steps, side.costs))
    lead, (q_chart, reward_chart, cost_chart) = sides[0], view.charts
    steps = max(side.log.steps_done for side in sides)
    draw_chart(q_chart, view.font, "max Q; dashed: really earned", values, lead.flips, steps)
    draw_chart(reward_chart, view.font, f"reward, mean of {RECENT} episodes", rewards, {}, steps)
    grey = "; grey: a replace"
    draw_chart(cost_chart, view.font, "cost (log)", costs, lead.replaces, steps, True, grey)


def _recent_means(numbers: np.ndarray) -> np.ndarray:
    sums, count = np.cumsum([0, *numbers]), np.arange(1, len(numbers) + 1)
    return (sums[count] - sums[np.maximum(count - RECENT, 0)]) / np.minimum(count, RECENT)
