"""The file tools for the OpenAI Agents SDK: `Agent(name=..., tools=function_tools(tools))`."""

from __future__ import annotations

from agents import FunctionTool, Tool

from ._tools import ToolDefinition, Tools

__all__ = ["function_tools"]


def function_tools(tools: Tools) -> list[Tool]:
    """The tools. Add `tools.instructions` to the agent's own."""
    return [_tool(tools, definition) for definition in tools.definitions()]


def _tool(tools: Tools, definition: ToolDefinition) -> FunctionTool:
    async def run(_context: object, arguments: str) -> str:
        return (await tools.acall(definition.name, arguments)).text

    # A strict schema would make every optional argument a required one.
    return FunctionTool(
        definition.name,
        definition.description,
        definition.input_schema,
        run,
        strict_json_schema=False,
    )
