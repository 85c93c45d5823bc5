"""Drives real coding agents with a scripted model on loopback."""

from .claude import Claude
from .client import Client
from .codex import Codex
from .copilot import Copilot
from .gemini import Gemini
from .opencode import OpenCode
from .pi import Pi
from .runner import Outcome, claim_home, run
from .steps import Call, Delegate, Edit, Outside, Read, Shell, Step, Together, Write

CLIENTS: dict[str, Client] = {
    client.name: client
    for client in (
        Claude(),
        Gemini(),
        Codex(),
        Copilot(),
        OpenCode(),
        Pi(),
    )
}

__all__ = [
    "CLIENTS",
    "Call",
    "Client",
    "Delegate",
    "Edit",
    "Outcome",
    "Outside",
    "Read",
    "Shell",
    "Step",
    "Together",
    "Write",
    "claim_home",
    "run",
]
