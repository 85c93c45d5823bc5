"""Gemini CLI, which speaks Google's generateContent API."""

import json
from collections.abc import Iterator
from pathlib import Path

from .client import DUMMY_KEY, Client, Item, Json, Launch, Move, add_json, write_json
from .steps import Action, Call, Edit, Read, Shell, Write

USER_SETTINGS = {
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "privacy": {"usageStatisticsEnabled": False},
    "general": {"enableAutoUpdate": False},
}


class Gemini(Client):
    name = "gemini"

    def prepare(self, launch: Launch) -> tuple[list[str], dict[str, str]]:
        add_json(launch.home / ".gemini/settings.json", USER_SETTINGS)
        # With no model named, the client first asks a model which one to use.
        arguments = ["-p", launch.prompt, "--model", "pro", "--output-format", "stream-json"]
        arguments += ["--approval-mode", "yolo"]
        # `--skip-trust` lets the client run, but without the project's hooks.
        trusted = {str(launch.project): "TRUST_FOLDER"}
        write_json(launch.home / ".gemini/trustedFolders.json", trusted)
        if launch.resume:
            arguments += ["--resume", launch.resume]
        return arguments, {"GOOGLE_GEMINI_BASE_URL": launch.url, "GEMINI_API_KEY": DUMMY_KEY}

    def translate(self, step: Action, project: Path) -> Call:
        match step:
            case Read(path, lines):
                span = {"start_line": lines[0], "end_line": lines[1]} if lines else {}
                return Call("read_file", {"file_path": path, **span})
            case Write(path, text):
                return Call("write_file", {"file_path": path, "content": text})
            case Edit(path, old, new):
                change: Json = {"old_string": old, "new_string": new}
                return Call("replace", {"file_path": path, "instruction": "Edit.", **change})
            case Shell(command):
                return Call("run_shell_command", {"command": command})
            case Call():
                return step

    def delegate(self, prompt: str) -> Call:
        return Call("invoke_agent", {"agent_name": "generalist", "prompt": prompt})

    def is_turn(self, path: str, body: Json) -> bool:
        return "streamGenerateContent" in path and bool(body.get("tools"))

    def items(self, body: Json) -> Iterator[Item]:
        for message in body["contents"]:
            for part in message["parts"]:
                if "functionCall" in part:
                    yield Item("call", call_id=part["functionCall"].get("id", ""))
                elif answer := part.get("functionResponse"):
                    response = answer["response"]
                    text = response.get("error") or response.get("output") or json.dumps(response)
                    yield Item("result", text, answer.get("id", ""))
                elif message["role"] != "model":
                    yield Item("text", part.get("text", "[data]"))

    def reply(self, path: str, body: Json, move: Move, turn_id: str) -> Json | list[Json]:
        if "countTokens" in path:
            return {"totalTokens": 1}
        if isinstance(move, str) and _offers(body, "complete_task"):
            # A sub-agent that ends with plain text is treated as having failed.
            move = {turn_id: Call("complete_task", {"result": {"response": move}})}
        parts: list[Json]
        if not isinstance(move, str):
            parts = [
                {"functionCall": {"id": call_id, "name": call.tool, "args": call.arguments}}
                for call_id, call in move.items()
            ]
        elif body.get("generationConfig", {}).get("responseMimeType") == "application/json":
            parts = [{"text": "{}"}]
        else:
            parts = [{"text": move}]
        answer = {
            "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}],
            "usageMetadata": {"promptTokenCount": 1, "totalTokenCount": 1},
        }
        return [answer] if "streamGenerateContent" in path else answer


def _offers(body: Json, tool: str) -> bool:
    groups = body.get("tools", [])
    return any(f["name"] == tool for g in groups for f in g.get("functionDeclarations", []))
