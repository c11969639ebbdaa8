"""Train a DQN on a problem of your own, or on any Gymnasium environment with discrete actions.
This is the script to copy. Run it as: python run_gym.py my_problem.py:MyProblem"""

from dqnlab.api import Lesson, Log, Problem, ProblemJudge, ProblemSettings, RewardNoise, run_lesson
from RL_brain import DeepQNetwork  # --agent FILE.py:CLASS puts a class of yours in its place


class Settings(ProblemSettings):  # one set of values serves every problem: see docs/results.md
    double_q = True
    dueling = True
    value_scale = 10  # a factor on the dueling net's value head
    n_step = 3  # real rewards to add up in a target...
    cut_returns = True  # ...unless a random action comes first
    hold = 50  # a random action may last this many steps
    hidden = (64, 64, 64)
    input_squash = 2  # larger inputs grow only as their logarithm
    fit_q_scale = True  # follow the size of the rewards
    optimizer = "adam"
    learning_rate = 0.002
    reward_decay = 0.99
    e_greedy = 0.9
    batch_size = 64
    replace_target_iter = 50
    learn_every = 4
    steps = 150_000
    # Four more follow the steps, unless you add a line for them. For 150,000 steps, learn_after is
    # 1,000 and memory_size is 150,000. e_greedy_increment reaches e_greedy at 30% of the run, and
    # lr_schedule falls from 1 to 0.02 over its last 80%.


def train(settings: Settings, log: Log) -> DeepQNetwork:
    problem = log.keep_open(Problem(settings))  # it gives vectors or images; actions are 0, 1...
    judge = ProblemJudge(settings, problem, log.checkpoint)  # it first plays a little at random
    RL = DeepQNetwork(**judge.sizes_and_scaling, **settings.for_agent())
    env = log.track(RewardNoise(problem, settings.reward_noise))

    observation, info = env.reset(seed=settings.seeds.training)
    for step in log.steps(RL, judge):
        action = RL.choose_action(observation, info.get("action_mask"))
        observation_, reward, terminated, truncated, info = env.step(action)
        mask_ = info.get("action_mask")
        RL.store_transition(observation, action, reward, observation_, terminated, truncated, mask_)
        log.step(reward, terminated, truncated, info)

        if step > settings.learn_after and step % settings.learn_every == 0:
            update = RL.learn(explain=log.explaining)
            log.update(update)

        observation = observation_
        if terminated or truncated:
            log.test_if_due(settings.test_every, settings.stop_above)  # on the same problem
            observation, info = env.reset()
    return RL


LESSON = Lesson("train", Settings, train, ProblemJudge, DeepQNetwork, **Settings.for_lesson())
if __name__ == "__main__":
    run_lesson(LESSON)
