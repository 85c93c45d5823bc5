"""Copilot CLI, with a model provider of the user's own."""

import shlex
from pathlib import Path

from .chat import ChatClient
from .client import DUMMY_KEY, Launch, write_json
from .steps import Action, Call, Edit, Read, Shell, Write


class Copilot(ChatClient):
    name = "copilot"

    def prepare(self, launch: Launch) -> tuple[list[str], dict[str, str]]:
        write_json(launch.home / ".copilot/config.json", {"trustedFolders": [str(launch.project)]})
        arguments = ["-p", launch.prompt, "--allow-all", "--output-format", "json"]
        if launch.resume:
            arguments += [f"--resume={launch.resume}"]
        return arguments, {
            "COPILOT_PROVIDER_BASE_URL": f"{launch.url}/v1",
            "COPILOT_PROVIDER_API_KEY": DUMMY_KEY,
            "COPILOT_MODEL": "scripted",
            "COPILOT_OFFLINE": "true",
        }

    def translate(self, step: Action, project: Path) -> Call:
        match step:
            case Read(path, lines):
                span = {"view_range": list(lines)} if lines else {}
                return Call("view", {"path": str(project / path), **span})
            case Write(path, text) if (project / path).exists():
                # `create` refuses a file that exists, so its models overwrite through the shell.
                heredoc = f"cat > {shlex.quote(path)} <<'EOF'\n{text}EOF"
                return self.translate(Shell(heredoc), project)
            case Write(path, text):
                return Call("create", {"path": str(project / path), "file_text": text})
            case Edit(path, old, new):
                return Call("edit", {"path": str(project / path), "old_str": old, "new_str": new})
            case Shell(command):
                return Call("bash", {"command": command, "description": "Scripted command"})
            case Call():
                return step

    def delegate(self, prompt: str) -> Call:
        task = {"name": "scripted", "description": "Scripted task", "prompt": prompt}
        return Call("task", {"agent_type": "general-purpose", **task})
