"""OpenCode."""

from pathlib import Path

from .chat import ChatClient
from .client import DUMMY_KEY, Launch, write_json
from .steps import Action, Call, Edit, Read, Shell, Write


class OpenCode(ChatClient):
    name = "opencode"

    def prepare(self, launch: Launch) -> tuple[list[str], dict[str, str]]:
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{launch.url}/v1", "apiKey": DUMMY_KEY},
            "models": {"scripted": {}},
        }
        settings = {"provider": {"scripted": provider}, "autoupdate": False, "permission": "allow"}
        write_json(launch.home / ".config/opencode/opencode.json", settings)
        arguments = ["run", "--model", "scripted/scripted", "--format", "json"]
        if launch.resume:
            arguments += ["--session", launch.resume]
        offline = {"OPENCODE_DISABLE_MODELS_FETCH": "1", "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1"}
        return [*arguments, launch.prompt], {**offline, "npm_config_offline": "true"}

    def translate(self, step: Action, project: Path) -> Call:
        match step:
            case Read(path, lines):
                span = {"offset": lines[0], "limit": lines[1] - lines[0] + 1} if lines else {}
                return Call("read", {"filePath": str(project / path), **span})
            case Write(path, text):
                return Call("write", {"filePath": str(project / path), "content": text})
            case Edit(path, old, new):
                change = {"oldString": old, "newString": new}
                return Call("edit", {"filePath": str(project / path), **change})
            case Shell(command):
                return Call("bash", {"command": command, "description": "Scripted command"})
            case Call():
                return step

    def delegate(self, prompt: str) -> Call:
        task = {"description": "Scripted task", "prompt": prompt}
        return Call("task", {"subagent_type": "general", **task})
