"""What the harness needs to know about one client."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from .steps import Action, Call

Json = dict[str, Any]
Move = dict[str, Call] | str
"""A turn of the model: its calls by their ids, or its last words."""
DUMMY_KEY = "dummy-key"


@dataclass(frozen=True)
class Item:
    """A piece of the conversation in a request. `text` is whatever the model did not say."""

    kind: Literal["call", "result", "text"]
    text: str = ""
    call_id: str = ""


@dataclass(frozen=True)
class Launch:
    project: Path
    home: Path
    url: str
    prompt: str
    resume: str | None


class Client(ABC):
    name: str
    has_sub_agents = True

    @abstractmethod
    def prepare(self, launch: Launch) -> tuple[list[str], dict[str, str]]:
        """Writes the user's settings; returns the arguments and the variables."""

    @abstractmethod
    def translate(self, step: Action, project: Path) -> Call: ...

    @abstractmethod
    def delegate(self, prompt: str) -> Call: ...

    def await_delegate(self) -> Call | None:
        """The call that waits for a sub-agent, where starting one returns at once."""
        return None

    @abstractmethod
    def is_turn(self, path: str, body: Json) -> bool:
        """Whether this asks for the agent's next move, not for a title or a summary."""

    @abstractmethod
    def items(self, body: Json) -> Iterator[Item]: ...

    @abstractmethod
    def reply(self, path: str, body: Json, move: Move, turn_id: str) -> Json | list[Json]:
        """A JSON answer, or a list of server-sent events."""


def write_json(path: Path, value: Json) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value, indent=2) + "\n", encoding="utf-8")


def add_json(path: Path, value: Json) -> None:
    """Keeps the other keys of the file, such as the user's hooks."""
    write_json(path, (json.loads(path.read_text()) if path.exists() else {}) | value)


def text_of(content: str | list[Json]) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(map(_part_text, content))


def _part_text(part: Json) -> str:
    # Codex hands a sub-agent its task as "encrypted" content, exactly as the model gave it.
    return str(part.get("text", part.get("encrypted_content", f"[{part.get('type')}]")))
