import io
import re

import pytest
from helpers import TAXI, outcome, summary

from dqnlab.__main__ import main


def explained(flags, typed, monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", io.StringIO(typed))
    main([*flags.split(), "--explain"])
    return capsys.readouterr().out.split("=== Update ")[1:]


def test_each_key_stops_where_it_says_and_the_run_is_unchanged(monkeypatch, capsys):
    main("maze --steps 600 --out plain".split())
    stops = explained(
        "maze --steps 600 --out seen", "\n25\nr\nwhat\nrow 3\nd\nc\n", monkeypatch, capsys
    )
    assert [int(stop.split()[0]) for stop in stops[:5]] == [1, 2, 27, 101, 101]
    assert "on 0 of 8" in stops[3] and "'what' is not a command" in stops[3] and "Row 3" in stops[4]
    assert "The rules disagree. " in stops[5] and len(stops) == 6
    assert outcome("plain") == outcome("seen")


@pytest.mark.parametrize(
    "flags",
    [
        "frozenlake --double-q --steps 3000",
        "cartpole --steps 700",
        f"train {TAXI} --steps 300 --learn-after 200 --check-every 300 --reward-decay 0.5",
        "double --seeds 1 --jobs 1 --steps 3200",
    ],
)
def test_the_printed_sums_add_up_in_every_lesson(flags, monkeypatch, capsys):
    stops = explained(flags, "5\nd\n", monkeypatch, capsys)  # the end of input means: continue
    sums = re.findall(r"target = (\S+) \+ (\S+) x \(?([-\d.]+)\)? = (\S+)", "".join(stops))
    assert len(sums) == 2 * len(stops) >= 4
    for r, discount, q, target in (map(float, numbers) for numbers in sums):
        assert r + discount * q == pytest.approx(target, abs=0.005)


def test_q_stops_the_run_and_keeps_it(monkeypatch, capsys):
    explained("maze --out run", "q\n", monkeypatch, capsys)
    assert summary("run")["interrupted"] and summary("run")["steps"] == 201


def test_it_says_when_the_batch_has_moved_a_q_away_from_its_target(monkeypatch, capsys):
    stops = explained("maze --steps 260", "\n" * 59, monkeypatch, capsys)
    pattern = r"TD error = .* = (\S+)\nQ\(s, a\): (\S+) before, (\S+) after"
    numbers = [list(map(float, re.search(pattern, stop).groups())) for stop in stops]
    away = [error * (after - before) < 0 for error, before, after in numbers]
    assert any(away) and all("whole batch" in stop for stop in stops)
    assert all("AWAY FROM" in stop for stop, x in zip(stops, away, strict=True) if x)
    assert any("toward its own" in stop for stop in stops)
