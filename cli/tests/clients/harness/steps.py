"""What a script can do, in terms that fit every client. Paths are relative to the project."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Read:
    path: str
    lines: tuple[int, int] | None = None
    """First and last line, counted from one, both included."""


@dataclass(frozen=True)
class Write:
    path: str
    text: str


@dataclass(frozen=True)
class Edit:
    """Codex patches whole lines, so portable scripts give whole lines."""

    path: str
    old: str
    new: str


@dataclass(frozen=True)
class Shell:
    command: str


@dataclass(frozen=True)
class Call:
    """One client's own tool. Text in place of arguments is a free-form call."""

    tool: str
    arguments: dict[str, Any] | str


@dataclass(frozen=True)
class Outside:
    """Runs between two tool calls, as another person would act."""

    action: Callable[[], object]


@dataclass(frozen=True)
class Delegate:
    """Has a sub-agent play `steps`, and waits for it."""

    steps: Sequence["Step"]


Action = Read | Write | Edit | Shell | Call


@dataclass(frozen=True)
class Together:
    """Several calls in one turn of the model. The client may run them at the same time."""

    actions: Sequence[Action]


Step = Action | Outside | Delegate | Together
