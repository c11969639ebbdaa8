"""Real Tk windows under Xvfb, driven by real clicks and keys."""

import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from helpers import outcome, summary

import run_maze
from dqnlab.__main__ import main
from dqnlab.classroom.panels import shown_values
from dqnlab.palette import ACTIONS, value_colours
from maze_env import MazeEnv
from RL_brain import DeepQNetwork

TUTORIAL_SCRIPT = """
from maze_env import Maze
from RL_brain import DeepQNetwork

def run_maze():
    step = 0
    for episode in range(12):
        observation = env.reset()
        while True:
            env.render()
            action = RL.choose_action(observation)
            observation_, reward, done = env.step(action)
            RL.store_transition(observation, action, reward, observation_)
            if step > 20 and step % 5 == 0:
                RL.learn()
            observation = observation_
            if done:
                break
            step += 1
    print("window" if env._screen.root else "no window", len(RL.cost_his) > 0)
    env.destroy()

env = Maze()
RL = DeepQNetwork(env.n_actions, env.n_features, 0.01, 0.9, 0.5, 200, 2000)
env.after(100, run_maze)
env.mainloop()
RL.plot_cost()
"""


@pytest.mark.slow
def test_a_script_in_the_tutorials_style_runs_in_a_window(display):
    done = subprocess.run([sys.executable, "-c", TUTORIAL_SCRIPT], capture_output=True, text=True)
    assert done.returncode == 0 and done.stdout.startswith("window True")
    assert done.stderr.count("UserWarning") == 1


def xdotool(*words):
    subprocess.run(["xdotool", *map(str, words)], check=True)


def click(widget, x=None, y=None, button=1):
    x, y = x or widget.winfo_width() // 2, y or widget.winfo_height() // 2
    xdotool(
        "mousemove", widget.winfo_rootx() + int(x), widget.winfo_rooty() + int(y), "click", button
    )


def attend(lesson, monkeypatch, flags=""):
    """Run the maze with a generator at the controls. It yields a condition to wait for."""
    failures, rooms, open_classroom = [], [], run_maze.open_classroom

    def open_and_attend(agent, judge, log, paused):
        open_classroom(agent, judge, log, paused)
        if rooms:
            return
        rooms.append(room := log.listeners[-1])
        script = lesson(room)

        def advance(condition, deadline):
            try:
                if condition():
                    condition, deadline = next(script), time.monotonic() + 60
                assert time.monotonic() < deadline, f"stuck at line {script.gi_frame.f_lineno}"
                room.root.after(20, advance, condition, deadline)
            except StopIteration:
                xdotool("key", "Escape")
            except BaseException as error:
                failures.append(error)
                room.close()

        room.root.report_callback_exception = lambda _, error, __: failures.append(error)

        def shown():
            return room.paused and room.view.boards[0].canvas.winfo_viewable()

        room.root.after(100, advance, shown, time.monotonic() + 60)

    monkeypatch.setattr(run_maze, "open_classroom", open_and_attend)
    main(f"maze --paused --out seen {flags}".split())
    if failures:
        raise failures[0]


def test_stepping_shows_the_real_update_and_leaves_the_run_unchanged(display, monkeypatch):
    def lesson(room):
        log, view = room.log, room.view
        assert room.root.winfo_width() <= 1366 and room.root.winfo_height() <= 700
        assert log.steps_done == 0 and view.boards[0].agent == (0, 0)
        click(view.buttons["m"])
        yield lambda: log.steps_done == 1 and room.paused
        action = ACTIONS[log.agent.memory[0]["a"]]
        assert view.heading["text"] == f'Move 1: the agent chose "{action}", at random.'
        assert f"s  = [-0.50, -0.50], cell 0,0   a = {action}" in view.sums.get("1.0", "end")
        for number in (1, 2):
            xdotool("key", "u")
            yield lambda n=number: log.agent.learn_step_counter == n and room.paused
        assert log.steps_done == 202
        click(view.batch, 30, view.batch.bbox(3)[1] + 3)
        xdotool("key", "n")
        yield lambda: room.details.row == 4
        update, shown = room.sides[0].update, view.sums.get("1.0", "end")
        assert f"= {update.q_target[4]:.4f}  <- used" in shown
        assert f"{update.q_after[4, update.a[4]]:.4f} after" in shown

        agent, start, exact = log.agent, [[-0.5, -0.5]], MazeEnv().optimal_q(0.9)[0, 0]
        q_eval, q_next = agent.sess.run(
            [agent.q_eval, agent.q_next], {agent.s: start, agent.s_: start}
        )
        for choice, expected in (
            (1, q_next[0]),
            (2, exact),
            (3, q_eval[0] - exact),
            (0, q_eval[0]),
        ):
            xdotool("key", choice + 1) if choice % 2 else click(view.tabs[choice])
            yield lambda c=choice: view.chosen_view.get() == c
            numbers = shown_values(room.sides[0], choice)[0]
            np.testing.assert_allclose(numbers[0, 0], expected, atol=1e-6)

        xdotool("key", "Down", "Down", "Right", "Right")  # by hand, along a shortest path
        yield lambda: "the goal. The return is 0.7290" in view.sums.get("1.0", "end")
        xdotool("key", "g")
        yield lambda: not room.sides[0].walk.by_hand and room.sides[0].walk.ending
        q = agent.q_values(log.judge.grid.observations)
        assert room.sides[0].walk.path == log.judge.grid.greedy_path(q)

        episodes = log.curves.episodes
        xdotool("key", "plus", "e")
        yield lambda: log.curves.episodes == episodes + 1 and room.paused
        xdotool("key", "space")
        yield lambda: room.ended

    attend(lesson, monkeypatch, "--steps 700")
    main("maze --steps 700 --no-show --out plain".split())
    assert outcome("seen") == outcome("plain")


def test_editing_saving_flipping_and_closing(display, monkeypatch):
    def lesson(room):
        board, maze = room.view.boards[0], room.sides[0].maze
        click(room.view.buttons["u"])  # past the first checks against the truth
        yield lambda: room.sides[0].update and room.paused
        for button, (row, column), after in (
            (1, (0, 1), ("S#..", "..H.", "..G.", "....")),
            (3, (3, 3), ("S#..", "..H.", "....", "...G")),
        ):
            click(board.canvas, (column + 0.5) * board.cell, (row + 0.5) * board.cell, button)
            yield lambda rows=after: maze.layout.rows == rows
        assert room.log.judge.landmark.value == pytest.approx(0.9**5)
        click(board.canvas, 0.5 * board.cell, 1.5 * board.cell)
        yield lambda: "no longer be reached" in room.view.hint["text"]
        xdotool("key", "d", "u")
        yield lambda: room.sides[0].update.number == 2 and room.paused
        assert room.sides[0].update.double_q
        xdotool("key", "s")
        dialog = ".__tk_filedialog.contents.f2.ok"
        yield (
            lambda: (
                room.root.tk.eval(f"expr {{[winfo exists {dialog}] && [winfo viewable {dialog}]}}")
                == "1"
            )
        )
        x, y = (int(room.root.tk.eval(f"winfo root{axis} {dialog}")) + 9 for axis in "xy")
        xdotool("mousemove", x, y, "click", 1)
        yield lambda: "Saved" in room.view.hint["text"]
        click(room.view.status)
        room.root.focus_force()

    attend(lesson, monkeypatch)
    assert MazeEnv("my-maze.txt").layout == MazeEnv("seen/maze.txt").layout != MazeEnv().layout
    assert summary("seen")["interrupted"] and len(summary("seen")["changes"]) == 3
    assert summary("seen")["changes"][0].endswith("cell 1,0 set to #")  # x first


def test_after_the_end_it_can_learn_an_edit_restart_and_open_the_trap(display, monkeypatch):
    def lesson(room):
        board, edited = room.view.boards[0], ("S#..", "..H.", "..G.", "....")
        xdotool("key", "plus", "space")
        yield lambda: room.ended
        click(board.canvas, 1.5 * board.cell, 0.5 * board.cell)
        yield lambda: "Train more" in room.view.hint["text"]
        assert MazeEnv("seen/maze.txt").layout == MazeEnv().layout  # the finished run is as it was
        xdotool("key", "d", "t")
        yield lambda: room.ended and room.log.steps_done == 600
        assert room.log.agent.learn_step_counter == 400 and room.log.agent.double_q
        assert room.sides[0].flips == {300: "on"} and room.sides[0].maze.layout.rows == edited

        click(room.view.buttons["r"])
        yield lambda: room.log.steps_done == 0 and room.paused
        assert room.sides[0].maze.layout.rows == edited and room.log.settings.steps == 300
        assert room.log.agent.double_q and room.sides[0].flips == {}
        xdotool("key", "x")
        yield lambda: room.log.settings.preset == "trap" and room.paused
        assert room.sides[0].maze.layout == MazeEnv().layout and not room.log.agent.double_q
        assert "The trap" in room.view.hint["text"] and room.view.buttons["x"].instate(["selected"])
        xdotool("key", "x")
        yield lambda: room.log.settings.preset == "default" and room.paused
        assert room.sides[0].maze.layout.rows == edited and room.log.agent.double_q

    attend(lesson, monkeypatch, "--steps 300")
    assert summary("seen")["steps"] == 600 and len(summary("seen")["changes"]) == 2
    assert MazeEnv("seen/maze.txt").layout.rows[0] == "S#.."
    assert len(list(Path("runs").iterdir())) == 3


def choose(room, menu, entry):
    room.root.nametowidget(room.view.buttons[menu]["menu"]).invoke(entry)


def test_both_rules_side_by_side_are_the_runs_that_each_makes_alone(display, monkeypatch):
    def lesson(room):
        xdotool("key", "plus", "b")
        yield lambda: room.twin and room.ended
        natural, double = room.sides
        assert (
            natural.update.cost != double.update.cost
            and room.view.boards[1].canvas.winfo_ismapped()
        )
        assert room.view.captions[1]["text"].startswith("Double DQN: mean max Q")
        xdotool("key", "t")
        yield lambda: room.ended and double.log.steps_done == natural.log.steps_done == 800

    attend(lesson, monkeypatch, "--steps 400")
    for run, flag in zip(sorted(Path("runs").iterdir()), ("", "--double-q"), strict=True):
        main(f"maze --steps 800 --no-show --out alone{flag} {flag}".split())
        assert outcome(run) == outcome(f"alone{flag}")


def test_both_rules_step_together_take_each_change_and_are_saved_on_closing(display, monkeypatch):
    def lesson(room):
        xdotool("key", "b")
        yield lambda: room.twin and room.log.steps_done
        xdotool("key", "u")
        yield lambda: room.paused and room.sides[0].update
        assert [side.agent.learn_step_counter for side in room.sides] == [1, 1]
        board = room.view.boards[1]
        click(board.canvas, 1.5 * board.cell, 0.5 * board.cell)
        yield lambda: [side.maze.layout.rows[0] for side in room.sides] == ["S#.."] * 2
        choose(room, "exploration", "0.1")
        xdotool("key", "u")
        yield lambda: room.paused and room.sides[1].update.number == 2

    attend(lesson, monkeypatch)
    for run in (runs := list(Path("runs").iterdir())):
        assert summary(run)["interrupted"] and DeepQNetwork.load(run).epsilon == 0.9
        assert "cell 1,0" in summary(run)["changes"][0] and "0.9" in summary(run)["changes"][1]
    assert len(runs) == 2


def test_the_dials_take_effect_and_a_cell_shows_its_numbers(display, monkeypatch):
    def lesson(room):
        choose(room, "discount", "Restart with 0.99")
        yield lambda: room.view.buttons["discount"]["text"] == "discount 0.99"
        choose(room, "noise", "Restart with 0.5")
        yield lambda: room.view.buttons["noise"]["text"] == "noise 0.5"
        side, board = room.sides[0], room.view.boards[0]
        assert (side.agent.gamma, side.maze.reward_noise) == (0.99, 0.5)
        choose(room, "exploration", "0")
        xdotool("key", "m", "3")
        yield lambda: "greedily" in room.view.heading["text"] and room.view.chosen_view.get() == 2
        xdotool("mousemove", board.canvas.winfo_rootx() + 9, board.canvas.winfo_rooty() + 9)
        yield lambda: f"down {0.99**3:.4g}," in room.view.hint["text"]

    attend(lesson, monkeypatch)


def test_the_trap_opens_while_the_pointer_is_on_a_larger_mazes_far_cell(display, monkeypatch):
    def lesson(room):
        room.view.boards[0].pointed_at = (1, 5)
        room.flip_trap()
        yield lambda: room.log.settings.preset == "trap" and room.paused
        assert "The trap" in room.view.hint["text"]

    attend(lesson, monkeypatch, "--layout cliff")


def test_in_a_large_maze_the_starts_small_value_is_clearly_blue():
    red, _, blue = value_colours(np.array(0.9**37), 1.5, start=0.9**37).astype(int)
    assert blue - red > 30


def test_values_above_1_get_colours_of_their_own():
    colours = value_colours(np.array([0.9, 1, 1.1, 3, 5]), highest=5).astype(int)
    assert (np.abs(np.diff(colours[1:], axis=0)).sum(axis=1) > 60).all()


def test_play_opens_a_window(display, capsys):
    main("cartpole --steps 100 --no-show --render --out run".split())
    printed = capsys.readouterr().out
    assert "no display" not in printed and "\nReward " in printed


def test_a_tk_error_that_is_not_about_the_display_shows_its_cause(monkeypatch, capsys):
    tkinter = pytest.importorskip("tkinter")

    def broken(**_):
        raise tkinter.TclError("Can't find a usable init.tcl")

    monkeypatch.setattr(tkinter, "Tk", broken)
    main("maze --steps 10".split())
    assert "usable init.tcl" in capsys.readouterr().out
