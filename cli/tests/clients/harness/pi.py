"""pi."""

from pathlib import Path

from .chat import ChatClient
from .client import DUMMY_KEY, Launch, write_json
from .steps import Action, Call, Edit, Read, Shell, Write


class Pi(ChatClient):
    name = "pi"
    has_sub_agents = False

    def prepare(self, launch: Launch) -> tuple[list[str], dict[str, str]]:
        provider = {
            "api": "openai-completions",
            "baseUrl": f"{launch.url}/v1",
            "apiKey": DUMMY_KEY,
            "models": [{"id": "scripted"}],
        }
        write_json(launch.home / ".pi/agent/models.json", {"providers": {"scripted": provider}})
        write_json(launch.home / ".pi/agent/trust.json", {str(launch.project): True})
        arguments = ["--provider", "scripted", "--model", "scripted", "--mode", "json"]
        if launch.resume:
            arguments += ["--session", launch.resume]
        return [*arguments, "-p", launch.prompt], {"PI_OFFLINE": "1"}

    def translate(self, step: Action, project: Path) -> Call:
        match step:
            case Read(path, lines):
                span = {"offset": lines[0], "limit": lines[1] - lines[0] + 1} if lines else {}
                return Call("read", {"path": path, **span})
            case Write(path, text):
                return Call("write", {"path": path, "content": text})
            case Edit(path, old, new):
                return Call("edit", {"path": path, "edits": [{"oldText": old, "newText": new}]})
            case Shell(command):
                return Call("bash", {"command": command})
            case Call():
                return step

    def delegate(self, prompt: str) -> Call:
        raise NotImplementedError("pi has no sub-agents")
