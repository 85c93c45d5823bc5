"""Codex, which speaks OpenAI's Responses API."""

import json
import shlex
import uuid
from collections.abc import Iterator
from pathlib import Path

from .client import DUMMY_KEY, Client, Item, Json, Launch, Move, text_of
from .steps import Action, Call, Edit, Read, Shell, Write

CONFIG = """\
model_provider = "scripted"
check_for_update_on_startup = false

[analytics]
enabled = false

[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
env_key = "SCRIPTED_API_KEY"
wire_api = "responses"
"""


def nested(tool: str, arguments: Json | str) -> Call:
    """Calls a tool from JavaScript, the only way that the default model is offered."""
    call = f"await tools.{tool}({json.dumps(arguments)})"
    return Call("exec", f"const result = {call}; text(result?.output ?? result);")


def patch(body: str) -> Call:
    """An `apply_patch` call; `body` is what stands between the first and the last line."""
    return nested("apply_patch", f"*** Begin Patch\n{body}*** End Patch\n")


class Codex(Client):
    name = "codex"

    def prepare(self, launch: Launch) -> tuple[list[str], dict[str, str]]:
        config = launch.home / ".codex/config.toml"
        config.parent.mkdir(exist_ok=True)
        config.write_text(CONFIG.format(url=launch.url), encoding="utf-8")
        arguments = ["exec"]
        if launch.resume:
            arguments += ["resume", launch.resume]
        arguments += ["--json", "--skip-git-repo-check"]
        arguments += ["--dangerously-bypass-approvals-and-sandbox"]
        arguments += ["--trust", "--dangerously-bypass-hook-trust"]
        return [*arguments, launch.prompt], {"SCRIPTED_API_KEY": DUMMY_KEY}

    def translate(self, step: Action, project: Path) -> Call:
        match step:
            case Read(path, lines):
                view = f"sed -n {lines[0]},{lines[1]}p" if lines else "cat"
                return nested("exec_command", {"cmd": f"{view} {shlex.quote(path)}"})
            case Write(path, text):
                return patch(f"*** Add File: {path}\n{_marked('+', text)}")
            case Edit(path, old, new):
                return patch(f"*** Update File: {path}\n@@\n{_marked('-', old)}{_marked('+', new)}")
            case Shell(command):
                return nested("exec_command", {"cmd": command})
            case Call():
                return step

    def delegate(self, prompt: str) -> Call:
        name = f"task_{uuid.uuid4().hex[:8]}"
        return Call("collaboration.spawn_agent", {"task_name": name, "message": prompt})

    def await_delegate(self) -> Call:
        return Call("collaboration.wait_agent", {"timeout_ms": 60_000})

    def is_turn(self, path: str, body: Json) -> bool:
        return path.endswith("/responses")

    def items(self, body: Json) -> Iterator[Item]:
        for item in body["input"]:
            kind = item.get("type", "message")
            if kind.endswith("_call"):
                yield Item("call", call_id=item["call_id"])
            elif kind.endswith("_call_output"):
                yield Item("result", text_of(item["output"]), item.get("call_id", ""))
            elif "content" in item and item.get("role") != "assistant":
                yield Item("text", text_of(item["content"]))

    def reply(self, path: str, body: Json, move: Move, turn_id: str) -> Json | list[Json]:
        items: list[Json]
        if isinstance(move, str):
            content = [{"type": "output_text", "text": move}]
            items = [{"type": "message", "role": "assistant", "content": content}]
        else:
            items = [_call_item(*call) for call in move.items()]
        response = {"id": f"resp_{turn_id}"}
        return [
            {"type": "response.created", "response": response},
            *({"type": "response.output_item.done", "item": item} for item in items),
            {"type": "response.completed", "response": response},
        ]


def _call_item(call_id: str, call: Call) -> Json:
    namespace, _, name = call.tool.rpartition(".")
    item = {"call_id": call_id, "name": name}
    if namespace:
        item["namespace"] = namespace
    if isinstance(call.arguments, str):
        return item | {"type": "custom_tool_call", "input": call.arguments}
    return item | {"type": "function_call", "arguments": json.dumps(call.arguments)}


def _marked(mark: str, text: str) -> str:
    lines = text.removesuffix("\n").split("\n") if text else []
    return "".join(f"{mark}{line}\n" for line in lines)
