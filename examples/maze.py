"""The tutorial's maze, as a bare program: it has no flags, and keeps no run."""

from maze_env import Maze
from RL_brain import DeepQNetwork


def run_maze() -> None:
    step = 0
    for _episode in range(300):
        observation, done = env.reset(), False
        while not done:
            env.render()
            action = RL.choose_action(observation)
            observation_, reward, done = env.step(action)
            RL.store_transition(observation, action, reward, observation_, terminated=done)
            if step > 200 and step % 5 == 0:
                RL.learn()
            observation = observation_
            step += 1
    print(f"Q at the start is {RL.q_values([env.reset()]).max():.3f}. The true value is 0.729.")
    print("The tutorial's 300 episodes are too few to get there. run_maze.py does.")
    env.destroy()


env = Maze()
RL = DeepQNetwork(
    env.n_actions,
    env.n_features,
    double_q=False,
    learning_rate=0.01,
    reward_decay=0.9,
    e_greedy=0.9,
    replace_target_iter=200,
    memory_size=2_000,
    seed=0,
)
env.after(100, run_maze)
env.mainloop()
RL.plot_cost()
