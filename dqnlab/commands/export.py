"""`dqnlab export`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tyro.conf import Positional

from dqnlab import archive
from dqnlab.agent.base import NetworkState
from dqnlab.agent.export import to_onnx
from dqnlab.commands.process import as_a_command
from dqnlab.commands.saved import open_agent
from dqnlab.errors import InputError
from dqnlab.settings import flags


@dataclass
class Export:
    """Write a run's agent as an ONNX model, with the scaling of its inputs inside.

    dqnlab export runs/first agent.onnx
    """

    run: Positional[Path]
    """The run's folder, or an agent's file."""
    file: Positional[Path]
    """The new file, which ends in .onnx."""
    script: Path | None = None
    """A file that defines or imports the agent's class, if that is your own."""
    show: bool = True
    """It changes nothing here, since this command opens no window."""

    def execute(self) -> None:
        if self.file.exists() or self.file.suffix.lower() != ".onnx":
            raise InputError(f"{self.file}: give a new file that ends in .onnx.")
        agent = open_agent(self.run, self.script)
        if not isinstance(agent, NetworkState):
            raise InputError(f"{self.run} holds a table, and only a net can be exported.")
        model = to_onnx(agent)
        self.file.parent.mkdir(parents=True, exist_ok=True)
        archive.write_bytes(self.file, model)
        shape = ", ".join(map(str, agent.keywords.n_features))
        print(
            f"Wrote {self.file}. Its input `s` is {agent.s.dtype.name} [batch, {shape}], and its "
            f"output `q` is [batch, {agent.n_actions}]."
        )


def main(argv: Sequence[str] | None = None) -> None:
    with as_a_command():
        flags.command(Export, argv).execute()
