import asyncio
import inspect
import pickle
import subprocess
import sys
from types import MappingProxyType

import pytest

import drift_witness as dw


@pytest.fixture
def tools(root, plan):
    return dw.Tools(root)


def test_replies_are_typed_and_true_unless_they_are_errors(tools, plan):
    read = tools.call("read_text_file", MappingProxyType({"path": plan}))
    assert read and not read.written and str(read).startswith("one\n")
    arguments = {"path": "plan.toml", "content": "mine\n", "version": read.version}
    assert tools.call("write_file", arguments).written
    assert not tools.call("write_file", arguments)
    plan.write_text("theirs\n")
    assert [finding.subject for finding in tools.verify().report.findings] == ["plan.toml"]
    assert tools.definitions()[0].input_schema["required"] == ["path"]


@pytest.mark.parametrize(
    "arguments",
    [
        None,
        "{",
        [1],
        {"path": "new", "content": b"bytes"},
        {"path": "new", "content": "\ud800"},
        '{"path": "new", "content": "\ud800"}',
        {"path": "new", "content": float("nan")},
    ],
    ids=range(7),
)
def test_bad_arguments_are_a_reply_and_no_exception(tools, root, arguments):
    assert tools.call("write_file", arguments).text.startswith("Nothing was written.")
    assert tools.call("\ud800", arguments).is_error
    assert not (root / "new").exists()


def test_a_guarded_step_runs_only_while_all_is_fresh(tools, plan):
    @tools.guard
    def commit(message: str) -> str:
        return message

    @tools.guard
    async def deploy() -> str:
        return "deployed"

    assert list(inspect.signature(commit).parameters) == ["message"]
    tools.call("read_text_file", '{"path": "plan.toml"}')
    assert (commit("done"), asyncio.run(deploy())) == ("done", "deployed")
    assert tools.against_command("git commit -m x") is None
    plan.write_text("theirs\n")
    for text in commit("done"), asyncio.run(deploy()), tools.against_command("ls && git push"):
        assert text.startswith("This step was not run.") and "1 | theirs" in text
    assert tools.against_command("git status") is None


@pytest.mark.parametrize("is_stored", [False, True])
def test_tools_go_on_from_a_pickle(project, reads, plan, is_stored):
    tools = dw.Tools(project.scope("chat") if is_stored else reads, max_read=100)
    plan.write_text("".join(f"line {number}\n" for number in range(20)))
    tools.call("read_text_file", {"path": "plan.toml"})
    copy = pickle.loads(pickle.dumps(tools))

    def edit(old):
        edits = [{"oldText": old, "newText": ""}]
        return copy.call("edit_file", {"path": "plan.toml", "edits": edits})

    assert edit("line 0") and not edit("line 19")
    assert "offset" in copy.call("read_text_file", {"path": "plan.toml"}).text


def test_importing_the_package_imports_no_framework():
    script = "import sys, drift_witness; print(*{name.split('.')[0] for name in sys.modules})"
    imported = subprocess.check_output([sys.executable, "-Ic", script], text=True).split()
    frameworks = {"agents", "asyncio", "claude_agent_sdk", "deepagents", "pydantic_ai"}
    assert not frameworks & set(imported)
