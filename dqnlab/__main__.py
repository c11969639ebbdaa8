"""`dqnlab ...` and `python -m dqnlab ...`. It only finds the command's module, and calls it."""

import argparse
import importlib
import sys
from collections.abc import Sequence

import dqnlab
from dqnlab.commands.lessons import LESSONS

COMMANDS = {
    **LESSONS,
    "double": ("double_dqn", "double_q off against on, over paired seeds"),
    "exercises": ("dqnlab.commands.exercises", "write the course's exercises, and check yours"),
    "study": ("dqnlab.commands.study", "several agents and rules over seeds: tables and figures"),
    "evaluate": ("dqnlab.commands.evaluate", "a saved agent against random play and your rules"),
    "export": ("dqnlab.commands.export", "write a saved agent as ONNX"),
    "play": ("dqnlab.commands.play", "watch or record a saved run's agent"),
    "plot": ("dqnlab.commands.plot", "draw several runs' curves together"),
    "resume": ("dqnlab.commands.resume", "go on with a stopped run, or extend a finished one"),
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
    if command in LESSONS:
        module.run_lesson(module.LESSON, argv[1:])
    else:
        module.main(argv[1:])


if __name__ == "__main__":
    main()
