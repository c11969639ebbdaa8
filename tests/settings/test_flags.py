"""Settings, from their declarations to the command line."""

import dataclasses
from pathlib import Path

import pytest

import run_maze
from dqnlab.__main__ import main
from dqnlab.errors import InputError
from dqnlab.settings.flags import parse, read_value


def test_flags_win_over_a_preset_in_any_order():
    settings = parse(run_maze.Settings, "--memory-size 7 --preset tutorial".split())
    assert (settings.memory_size, settings.replace_target_iter) == (7, 200)
    assert settings == run_maze.Settings(preset="tutorial", memory_size=7)
    longer = parse(run_maze.Settings, "--preset tutorial --steps 200000".split())
    assert (settings.episodes, longer.episodes) == (300, None)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("maze --preset fast", "one of 'default', 'tutorial'"),
        ("maze --layout nowhere.txt", "No such file"),
        ("maze --reward-decay 1", "below 1"),
        ("cartpole --memory-size 100000000000000", "Lower memory_size"),
        ("pong --env CartPole-v1", "not an Atari game"),
        ("play nowhere", "not a run folder"),
    ],
)
def test_bad_flags_get_a_message_and_leave_no_folder(flags, message):
    with pytest.raises(SystemExit, match=message):
        main(flags.split())
    assert not Path("runs").exists()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("maze --steps 0", "steps is 0"),
        ("maze --hidden 50000 50000", "100,000,000 weights"),
        ("maze --batch-size 100000000", "to 65,536"),
        ("pong --games 100000", "to 256"),
    ],
)
def test_a_setting_out_of_range_is_named_with_its_limit(flags, message, capsys):
    with pytest.raises(SystemExit) as stop:
        main(flags.split())
    assert message in str(stop.value) + " ".join(capsys.readouterr().err.replace("│", "").split())


def test_a_declared_range_outlives_a_new_default():
    @dataclasses.dataclass(kw_only=True)
    class Mine(run_maze.Settings):
        steps: int = 7

    assert Mine().steps == 7
    with pytest.raises(InputError, match="steps is 0, but it must be a whole number of 1 or more"):
        Mine(steps=0)


@pytest.mark.parametrize(
    ("name", "word", "value"),
    [
        *[("n_step", "3", 3), ("tau", "None", None), ("tau", "1", 1.0), ("dueling", "ON", True)],
        *[("hidden", "8,4", (8, 4)), ("loss", "huber", "huber")],
        ("lr_schedule", "0,1,50,0.1", ((0, 1), (50, 0.1))),
    ],
)
def test_a_word_is_read_as_its_settings_type(name, word, value):
    assert read_value(run_maze.Settings, name, word) == value
