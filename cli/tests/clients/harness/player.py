"""Chooses the model's next move from a script, and records what came back."""

import re
import uuid
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from .client import Client, Item, Move
from .steps import Call, Delegate, Outside, Step, Together

DONE = "Done."
PROMPT = re.compile(r"Play script [0-9a-f]{12}\.")


@dataclass
class Record:
    """One tool call. `result` stays None if the client never answered it."""

    call: Call
    call_id: str
    result: str | None = None
    context: list[str] = field(default_factory=list)

    @property
    def seen(self) -> str:
        """All that the model was told: clients differ in where they put a hook's words."""
        return "\n".join([self.result or "", *self.context])


@dataclass
class _Script:
    steps: deque[Step]
    last: list[Record] = field(default_factory=list)
    just_delegated: bool = False


class Player:
    def __init__(self, client: Client, project: Path, steps: Sequence[Step]) -> None:
        self.records: list[Record] = []
        self._client = client
        self._project = project
        self._scripts: dict[str, _Script] = {}
        self.prompt = self._add(steps)

    @property
    def finished(self) -> bool:
        unplayed = any(script.steps for script in self._scripts.values())
        return not unplayed and all(record.result is not None for record in self.records)

    def move(self, items: list[Item]) -> Move:
        # One server hears the agent and its sub-agents; their prompts tell them apart.
        prompts = [p for item in items if item.kind == "text" for p in PROMPT.findall(item.text)]
        script = self._scripts.get(prompts[-1]) if prompts else None
        if script is None:
            return DONE
        for record in script.last:
            if record.result is None:
                _fill(record, items)
        calls = self._next_calls(script)
        if not calls:
            return DONE
        script.last = [Record(call, f"call_{uuid.uuid4().hex[:12]}") for call in calls]
        self.records += script.last
        return {record.call_id: record.call for record in script.last}

    def _add(self, steps: Sequence[Step]) -> str:
        prompt = f"Play script {uuid.uuid4().hex[:12]}."
        self._scripts[prompt] = _Script(deque(steps))
        return prompt

    def _next_calls(self, script: _Script) -> list[Call]:
        if script.just_delegated:
            script.just_delegated = False
            if wait := self._client.await_delegate():
                return [wait]
        while script.steps:
            match step := script.steps.popleft():
                case Outside(action):
                    action()
                case Delegate(steps):
                    script.just_delegated = True
                    return [self._client.delegate(self._add(steps))]
                case Together(actions):
                    return [self._client.translate(action, self._project) for action in actions]
                case _:
                    return [self._client.translate(step, self._project)]
        return []


def _fill(record: Record, items: list[Item]) -> None:
    # Gemini CLI puts the tool's name in front of the id.
    own = [i for i, item in enumerate(items) if item.call_id.endswith(record.call_id)]
    if not own:
        return
    for item in items[own[0] :]:
        if item.kind == "result" and item.call_id.endswith(record.call_id):
            record.result = item.text
        elif item.kind == "text" or (item.kind == "result" and not item.call_id):
            record.context.append(item.text)
