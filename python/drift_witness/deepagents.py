"""The file tools for deepagents: `create_deep_agent(model, middleware=[Files(tools)])`."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from deepagents.backends.protocol import BackendProtocol
from deepagents.middleware.filesystem import FilesystemMiddleware
from langchain.tools.tool_node import ToolCallRequest
from langchain_core.messages import ToolMessage
from langchain_core.tools import BaseTool, StructuredTool, ToolException
from langgraph.types import Command

from ._tools import ToolDefinition, Tools

__all__ = ["Files", "langchain_tools"]

_Result = ToolMessage | Command[Any]
_PROMPT = (
    "Read the files that you work on with `read_text_file`. "
    "`read_file` and `grep` may see another store, and allow no write."
)


def langchain_tools(tools: Tools) -> list[BaseTool]:
    """The tools alone, for LangChain's `create_agent` or a LangGraph `ToolNode`."""
    return [_tool(tools, definition) for definition in tools.definitions()]


def _tool(tools: Tools, definition: ToolDefinition) -> BaseTool:
    def run(**arguments: Any) -> str:
        reply = tools.call(definition.name, arguments)
        if reply.is_error:
            raise ToolException(reply.text)
        return reply.text

    return StructuredTool(
        name=definition.name,
        description=definition.description,
        args_schema=definition.input_schema,
        func=run,
        handle_tool_error=True,
    )


class Files(FilesystemMiddleware[Any, Any]):
    """Takes the place of deepagents' own file middleware, so that no unguarded write is left.

    Of its tools `read_file`, `grep` and `execute` stay, on `backend`: pass the one that the agent
    has. A command that commits, pushes or deploys runs only if all is fresh.
    """

    def __init__(self, tools: Tools, *, backend: BackendProtocol | None = None) -> None:
        self._guarded = tools
        super().__init__(
            backend=backend,
            tools=["read_file", "grep", "execute"],
            system_prompt=f"{tools.instructions} {_PROMPT}",
        )
        self.tools = [*self.tools, *langchain_tools(tools)]

    @property
    def name(self) -> str:
        # deepagents replaces a middleware of its own with one of the same name.
        return FilesystemMiddleware.__name__

    def _with_permissions(self, permissions: object) -> Files:
        raise ValueError(
            "drift-witness's tools do not apply deepagents' `permissions`. "
            "Give them a narrower root, or use `interrupt_on`."
        )

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], _Result]
    ) -> _Result:
        return self._refusal(request) or super().wrap_tool_call(request, handler)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[_Result]]
    ) -> _Result:
        refusal = await asyncio.to_thread(self._refusal, request)
        return refusal or await super().awrap_tool_call(request, handler)

    def _refusal(self, request: ToolCallRequest) -> ToolMessage | None:
        call = request.tool_call
        if call["name"] != "execute":
            return None
        reason = self._guarded.against_command(str(call["args"].get("command", "")))
        if reason is None:
            return None
        return ToolMessage(reason, tool_call_id=call["id"], name=call["name"], status="error")
