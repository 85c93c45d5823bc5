"""The file tools for Pydantic AI: `Agent(model, toolsets=[toolset(tools)])`."""

from __future__ import annotations

from typing import Any

from pydantic_ai import FunctionToolset, Tool
from pydantic_ai.exceptions import ToolFailed

from ._tools import ToolDefinition, Tools

__all__ = ["toolset"]


def toolset(tools: Tools) -> FunctionToolset[Any]:
    """The tools and their instructions. A refusal is a failed result, and uses up no retry."""
    converted = [_tool(tools, definition) for definition in tools.definitions()]
    return FunctionToolset(converted, instructions=tools.instructions)


def _tool(tools: Tools, definition: ToolDefinition) -> Tool[Any]:
    def run(**arguments: Any) -> str:
        reply = tools.call(definition.name, arguments)
        if reply.is_error:
            raise ToolFailed(reply.text)
        return reply.text

    # In order, so that a turn's calls land as the model wrote them.
    return Tool.from_schema(
        run, definition.name, definition.description, definition.input_schema, sequential=True
    )
