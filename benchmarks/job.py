"""What the speed table times: one command on one input, and the peers that do the same job."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

SIZES = {"small": 0.1, "usual": 1, "large": 10}  # as multiples of the usual input


class Call(NamedTuple):
    function: str  # as "module:name"
    arguments: tuple[Any, ...] = ()
    options: Mapping[str, Any] = {}


@dataclass(frozen=True)
class Job:
    """The command and its Python function get the same `arguments` and `options`."""

    command: str  # as "landings score"
    input: str  # as "100,000 lines"
    arguments: tuple[Any, ...] = ()
    options: Mapping[str, Any] = field(default_factory=dict)
    peers: Mapping[str, Call] = field(default_factory=dict)  # by name; each gets its arguments as text
    reset: Callable[[], object] | None = None  # undoes a run, where the next would find less to do
    call: Call | None = None  # only where the function is not named and called as the command is
    stdin_text: str = ""  # on standard input

    def build_arguments(self):
        arguments = [*self.command.split(), *(item for value in self.arguments for item in _to_sequence(value))]
        for name, value in self.options.items():
            flag = f"--{name.replace('_', '-')}"
            arguments += [flag] if value is True else [f"{flag}={item}" for item in _to_sequence(value)]
        return [str(word) for word in arguments]

    def build_call(self):
        workflow, *_, name = self.command.split() * 2
        return self.call or Call(f"leadline.{workflow}:{name}", self.arguments, self.options)


def _to_sequence(value):
    return value if isinstance(value, list | tuple) else [value]
