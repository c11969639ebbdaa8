"""The `dqnlab` command. It only finds the right module; importing one starts TensorFlow."""

import argparse
import importlib
import sys
from collections.abc import Sequence

import dqnlab

COMMANDS = {
    "frozenlake": ("run_frozenlake", "Q-learning with a table"),
    "maze": ("run_maze", "a DQN in a maze, in a window that shows it learn"),
    "cartpole": ("run_cartpole", "a DQN balances a pole"),
    "pendulum": ("run_pendulum", "a DQN swings up a pendulum"),
    "double": ("double_dqn", "double_q off against on, over paired seeds"),
    "pong": ("run_pong", "a DQN plays Atari from pixels"),
    "train": ("run_gym", "a DQN on any Gymnasium environment"),
    "play": ("dqnlab.reopen", "watch or record a saved run's agent"),
    "plot": ("dqnlab.reopen", "draw several runs' curves together"),
    "resume": ("dqnlab.reopen", "go on with a stopped run, or extend a finished one"),
}


def main(argv: Sequence[str] | None = None) -> None:
    argv = sys.argv[1:] if argv is None else argv
    listing = "\n".join(f"  {name:<12}{what}" for name, (_, what) in COMMANDS.items())
    parser = argparse.ArgumentParser(
        "dqnlab",
        description=f"Learn, see and trust deep Q-learning.\n\ncommands:\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=dqnlab.__version__)
    parser.add_argument(
        "command", choices=COMMANDS, metavar="COMMAND", help="each has its own --help"
    )
    command = parser.parse_args(argv[:1] or ["--help"]).command
    sys.argv[0] = f"dqnlab {command}"  # the name in usage lines
    module = importlib.import_module(COMMANDS[command][0])
    if command in ("play", "plot", "resume"):
        module.main(command, argv[1:], lambda name: importlib.import_module(COMMANDS[name][0]))
    else:
        module.main(argv[1:])


if __name__ == "__main__":
    main()
