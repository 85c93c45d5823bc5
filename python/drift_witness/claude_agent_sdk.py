"""The file tools for the Claude Agent SDK: `ClaudeSDKClient(with_tools(options, tools))`."""

from __future__ import annotations

import asyncio
import dataclasses
from typing import Any

from claude_agent_sdk import (
    ClaudeAgentOptions,
    HookContext,
    HookInput,
    HookJSONOutput,
    HookMatcher,
    McpSdkServerConfig,
    SdkMcpTool,
    ToolAnnotations,
    create_sdk_mcp_server,
)

from . import _native
from ._tools import ToolDefinition, Tools

__all__ = ["SERVER", "server", "with_tools"]

SERVER = "files"
"""The server's name. The model sees the tools as `mcp__files__read_text_file` and so on."""

# Their writes are not guarded, and their reads would not be witnessed.
_REPLACED = ["Read", "Write", "Edit", "MultiEdit", "NotebookEdit"]


def with_tools(options: ClaudeAgentOptions, tools: Tools) -> ClaudeAgentOptions:
    """A copy of `options` with these tools in place of the built-in ones for files.

    A `Bash` command that commits, pushes or deploys runs only if all is fresh. Nothing is
    approved: add "mcp__files" to `allowed_tools` to let the tools run without asking.
    """
    if not isinstance(options.mcp_servers, dict) or SERVER in options.mcp_servers:
        raise ValueError(f"mcp_servers must be a dict that does not have {SERVER!r} yet")

    async def before_command(event: HookInput, _id: str | None, _: HookContext) -> HookJSONOutput:
        if event["hook_event_name"] != "PreToolUse":
            return {}
        command = str(event["tool_input"].get("command", ""))
        reason = await asyncio.to_thread(tools.against_command, command)
        if reason is None:
            return {}
        return {
            "hookSpecificOutput": {
                "hookEventName": "PreToolUse",
                "permissionDecision": "deny",
                "permissionDecisionReason": reason,
            }
        }

    hooks = dict(options.hooks or {})
    hooks["PreToolUse"] = [*hooks.get("PreToolUse", []), HookMatcher("Bash", [before_command])]
    return dataclasses.replace(
        options,
        mcp_servers={**options.mcp_servers, SERVER: server(tools)},
        disallowed_tools=[*options.disallowed_tools, *_REPLACED],
        hooks=hooks,
    )


def server(tools: Tools) -> McpSdkServerConfig:
    """The tools alone, as an in-process MCP server."""
    converted = [_tool(tools, definition) for definition in tools.definitions()]
    return create_sdk_mcp_server(SERVER, _native.VERSION, converted)


def _tool(tools: Tools, definition: ToolDefinition) -> SdkMcpTool[Any]:
    async def run(arguments: dict[str, Any]) -> dict[str, Any]:
        reply = await tools.acall(definition.name, arguments)
        return {"content": [{"type": "text", "text": reply.text}], "is_error": reply.is_error}

    hints = {
        "readOnlyHint": definition.is_read_only,
        "destructiveHint": definition.is_destructive,
        "openWorldHint": False,
    }
    annotations = ToolAnnotations.model_validate(hints)
    return SdkMcpTool(
        definition.name, definition.description, definition.input_schema, run, annotations
    )
