"""Plays a script through each framework's own agent loop, with a model that only follows it."""

import asyncio
import re
import subprocess
import tempfile

from harness import Call, Claude
from harness.isolate import require_loopback_only
from harness.server import serve

LATEST = "the latest version that the model has been given"
COMMIT = "git commit -qam 'Work by the agent'"


class Script:
    """Each step is a list of calls, which is one turn, or a function that another person runs."""

    def __init__(self, steps):
        self.steps = list(steps)
        self.ids = []
        self.results = {}

    def turn(self, results):
        """The next calls as (id, name, arguments), given the results so far by their ids."""
        self.results.update(results)
        while self.steps and callable(self.steps[0]):
            self.steps.pop(0)()
        versions = re.findall(r"version: (v\w+)", "\n".join(self.seen()))
        calls = []
        for name, arguments in self.steps.pop(0) if self.steps else []:
            if arguments.get("version") == LATEST:
                arguments = {**arguments, "version": versions[-1]}
            self.ids.append(f"call_{len(self.ids)}")
            calls.append((self.ids[-1], name, arguments))
        return calls

    def seen(self):
        return [self.results[call] for call in self.ids]


def commit_tool(tools):
    @tools.guard
    def commit(message: str) -> str:
        """Commit all changes."""
        subprocess.run(["git", "commit", "-qam", message], cwd=tools.reads.root, check=True)
        return "Committed."

    return commit


def pydantic_ai(tools, script):
    from pydantic_ai import Agent, ModelResponse, TextPart, ToolCallPart, ToolReturnPart
    from pydantic_ai.models.function import FunctionModel

    from drift_witness.pydantic_ai import toolset

    def model(messages, info):
        assert tools.instructions in info.instructions
        parts = [part for part in messages[-1].parts if isinstance(part, ToolReturnPart)]
        calls = script.turn({part.tool_call_id: part.content for part in parts})
        parts = [ToolCallPart(name, arguments, call) for call, name, arguments in calls]
        return ModelResponse(parts or [TextPart("Done.")])

    agent = Agent(FunctionModel(model), toolsets=[toolset(tools)], tools=[commit_tool(tools)])
    asyncio.run(agent.run("Go."))


def openai_agents(tools, script):
    from agents import Agent, Runner, function_tool, set_tracing_disabled
    from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call

    from drift_witness.openai_agents import function_tools

    def respond(request):
        outputs = [item for item in request.input if item.get("type") == "function_call_output"]
        calls = script.turn({item["call_id"]: item["output"] for item in outputs})
        items = [function_call(name, arguments, call_id=call) for call, name, arguments in calls]
        return items or [assistant_message("Done.")]

    set_tracing_disabled(True)
    model = ScriptedModel([ModelStep.respond(respond)] * 20)
    own = function_tool(commit_tool(tools))
    agent = Agent(name="Editor", model=model, tools=[*function_tools(tools), own])
    asyncio.run(Runner.run(agent, "Go.", max_turns=20))


def chat_model(script):
    from langchain_core.language_models import BaseChatModel
    from langchain_core.messages import AIMessage, ToolMessage
    from langchain_core.outputs import ChatGeneration, ChatResult

    class Scripted(BaseChatModel):
        @property
        def _llm_type(self):
            return "scripted"

        def bind_tools(self, tools, **_):
            return self

        def _generate(self, messages, *_, **__):
            answers = [message for message in messages if isinstance(message, ToolMessage)]
            calls = script.turn({answer.tool_call_id: answer.text for answer in answers})
            calls = [{"id": call, "name": name, "args": args} for call, name, args in calls]
            message = AIMessage("" if calls else "Done.", tool_calls=calls)
            return ChatResult(generations=[ChatGeneration(message=message)])

    return Scripted()


def deepagents(tools, script):
    from deepagents import create_deep_agent

    from drift_witness.deepagents import Files

    agent = create_deep_agent(chat_model(script), [commit_tool(tools)], middleware=[Files(tools)])
    agent.invoke({"messages": "Go."})


def deepagents_with_shell(tools, script):
    from deepagents import create_deep_agent
    from deepagents.backends import LocalShellBackend

    from drift_witness.deepagents import Files

    def through_shell(name, arguments):
        return ("execute", {"command": COMMIT}) if name == "commit" else (name, arguments)

    script.steps = [it if callable(it) else [through_shell(*c) for c in it] for it in script.steps]
    backend = LocalShellBackend(tools.reads.root, virtual_mode=True, inherit_env=True)
    files = Files(tools, backend=backend)
    agent = create_deep_agent(chat_model(script), backend=backend, middleware=[files])
    asyncio.run(agent.ainvoke({"messages": "Go."}))


class ClaudePlayer:
    """What the loopback server asks for the model's next move."""

    def __init__(self, script):
        self.script = script

    def move(self, items):
        results = {item.call_id: item.text for item in items if item.kind == "result"}
        return {call: self.call(*rest) for call, *rest in self.script.turn(results)} or "Done."

    def call(self, name, arguments):
        if name == "commit":
            return Call("Bash", {"command": COMMIT})
        return Call(name if name.istitle() else f"mcp__files__{name}", arguments)


def claude_agent_sdk(tools, script):
    from claude_agent_sdk import ClaudeAgentOptions, ClaudeSDKClient

    from drift_witness.claude_agent_sdk import with_tools

    async def converse(options):
        async with ClaudeSDKClient(with_tools(options, tools)) as client:
            await client.query("Go.")
            return [message async for message in client.receive_response()][-1]

    require_loopback_only()
    with serve(Claude(), ClaudePlayer(script)) as server, tempfile.TemporaryDirectory() as home:
        environment = {
            "HOME": home,
            "ANTHROPIC_BASE_URL": server.url,
            "ANTHROPIC_API_KEY": "dummy-key",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }
        allowed = ["mcp__files", "Bash", "Write"]
        options = ClaudeAgentOptions(
            cwd=tools.reads.root, env=environment, allowed_tools=allowed, permission_mode="default"
        )
        last = asyncio.run(converse(options))
    assert not server.errors and not last.is_error, (server.errors, last)
