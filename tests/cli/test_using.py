"""A trained agent put to use: evaluated, called from a program, and exported."""

from pathlib import Path

import numpy as np
import pytest
from helpers import AS_WRITTEN, MORE, exported, made, rows, summary, train

from dqnlab.__main__ import main
from dqnlab.errors import InputError
from RL_brain import DeepQNetwork


def test_every_policy_meets_the_same_days():
    train("Days")
    main(
        ["evaluate", "run", "--baseline", f"{AS_WRITTEN}:echo", *"--episodes 30 --out seen".split()]
    )
    found = summary("seen")
    assert found["score"]["agent"] == found["score"]["echo"] and len(found["score"]["random"]) == 30
    assert set(np.diff(found["score"]["agent"])) == {10, -190}
    gaps = np.subtract(found["score"]["agent"], found["score"]["random"])
    assert found["differences"]["random"]["mean"] == pytest.approx(gaps.mean())
    assert "earns more than random" in found["verdict"] and "the same in every" in found["verdict"]


@pytest.mark.slow
def test_an_agent_is_evaluated_on_other_arguments_and_on_another_problem():
    train("NeedsArguments", "--env-args prize=1 name=x")
    main("evaluate run --env-args prize=4 --episodes 3 --out dearer".split())
    assert summary("dearer")["score"]["agent"] == [40] * 3
    main(["evaluate", "run", "--env", f"{AS_WRITTEN}:OldGym", *"--episodes 3 --out other".split()])
    assert summary("other")["measures"]["energy"]["agent"] == [10] * 3
    steps = rows("other", "episode")
    assert [row["observation[1]"] for row in steps] == [f"{turn}.0" for turn in range(10)]
    for row in steps:
        assert float(row["action"]) == float(row["observation[0]"]) and row["energy"] == "1.0"
        assert row["q"] == row[f"q[{row['action']}]"] and row["reward"] == "1.0"
    with pytest.raises(SystemExit, match=r"TwoDials does not fit the agent. It has 12 actions"):
        main(["evaluate", "run", "--env", f"{AS_WRITTEN}:TwoDials"])
    with pytest.raises(SystemExit, match="would be overwritten"):
        main("evaluate run --out other".split())


@pytest.mark.parametrize("lesson", ["maze", "frozenlake", "cartpole", "pendulum"])
def test_a_lessons_run_is_evaluated_too(lesson):
    main([lesson, "--steps", "300", "--out", "run"])
    main("evaluate run --out seen".split())
    mean, error = summary("run")["score"], summary("run")["score_error"]
    assert np.mean(summary("seen")["score"]["agent"]) == pytest.approx(mean, abs=6 * (error or 0))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "name", "best"),
    [(MORE, "MaskedDials", 10), (MORE, "Messy", 1e-4), (AS_WRITTEN, "MaskInObservation", 10)],
)
def test_a_program_gets_the_problems_own_action_for_its_own_observation(file, name, best):
    train(name, file=file)
    agent, env = DeepQNetwork.load("run"), made(file, name)
    (observation, info), total = env.reset(seed=5), 0
    for _ in range(10):
        action = agent.act(observation, env.action_masks() if name == "MaskedDials" else info)
        observation, reward, _, _, info = env.step(action)
        total += reward
    assert total == pytest.approx(best)
    if name == "MaskedDials":
        with pytest.raises(InputError, match=r"act\(observation, env.action_masks\(\)\)"):
            agent.act(observation)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "name"), [(MORE, "Messy"), (AS_WRITTEN, "Planes"), (MORE, "FloatImage")]
)
def test_the_exported_model_gives_the_agents_q_values(file, name):
    onnxruntime = pytest.importorskip("onnxruntime")
    pytest.importorskip("tf2onnx")
    train(name, "--steps 300", file=file)
    main("export run agent.onnx".split())
    agent, model = DeepQNetwork.load("run"), onnxruntime.InferenceSession("agent.onnx")
    batch = np.random.default_rng(0).uniform(0, 255, (7, *agent.keywords.n_features))
    batch = batch.astype(agent.s.dtype.as_numpy_dtype)
    ((given,), (q,)), expected = (
        (model.get_inputs(), model.run(None, {"s": batch})),
        agent.q_values(batch),
    )
    assert given.name == "s" and q == pytest.approx(
        expected, abs=1e-4 * float(np.abs(expected).max())
    )
    before = Path("agent.onnx").read_bytes()
    with pytest.raises(SystemExit, match="give a new file"):
        main("export run agent.onnx".split())
    assert Path("agent.onnx").read_bytes() == before


def test_an_atari_agent_exports_too():
    onnxruntime = pytest.importorskip("onnxruntime")
    pytest.importorskip("tf2onnx")
    batch = np.random.default_rng(0).integers(256, size=(3, 4, 12, 12), dtype=np.uint8)
    agent = DeepQNetwork(5, (4, 12, 12), conv=((8, 4, 4),), layer_norm=True, input_mean=batch[0, 0])
    (q,) = onnxruntime.InferenceSession(exported(agent)).run(None, {"s": batch})
    assert q == pytest.approx(agent.q_values(batch), abs=1e-5)


@pytest.mark.slow
def test_generators_that_a_problem_makes_itself_give_the_same_layout_and_episodes():
    found = train("OwnGenerators", file=MORE)
    for seed in (0, 1, 2):
        main(f"evaluate run --seed {seed} --episodes 3 --out {seed}".split())
        assert summary(str(seed))["score"]["agent"] == [found["score"]] * 3 == [10] * 3
    assert len({str(rows(str(seed), "episode")) for seed in (0, 1, 2)}) == 3


@pytest.mark.slow
def test_if_one_policy_can_play_for_ever_all_are_cut_off_alike():
    train("Survivor", file=MORE)
    main(["evaluate", "run", "--baseline", f"{MORE}:tires", *"--episodes 2 --out seen".split()])
    assert summary("seen")["score"]["agent"] == summary("seen")["score"]["tires"] == [1000] * 2


def test_a_long_curve_is_drawn_from_fewer_points_and_keeps_its_spikes_and_its_mean():
    costs = np.ones(100_000)
    costs[54_321] = 501
    agent = DeepQNetwork(2, 1)
    agent.cost_his = costs.tolist()
    raw, mean = agent.plot_cost("cost.png").lines
    assert len(raw.get_ydata()) < 10_000 and raw.get_ydata().max() == 501
    assert set(mean.get_ydata()) == {1, 2} and mean.get_xdata()[-1] == 100_000
