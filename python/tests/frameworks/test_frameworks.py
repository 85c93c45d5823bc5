"""The same scenes in each framework. `.ci/python` runs them with only loopback for a network."""

import subprocess

import drivers
import pytest
from drivers import LATEST, Script

import drift_witness as dw

THEIRS = "one\ntwo\nTHREE\n"
READ = ("read_text_file", {"path": "plan.toml"})
WRITE = ("write_file", {"path": "plan.toml", "content": "mine\n", "version": LATEST})
EDIT = ("edit_file", {"path": "plan.toml", "edits": [{"oldText": "one", "newText": "1"}]})
COMMIT = ("commit", {"message": "Work by the agent"})

every_framework = pytest.mark.parametrize(
    "driver",
    [
        drivers.pydantic_ai,
        drivers.openai_agents,
        drivers.deepagents,
        drivers.deepagents_with_shell,
        drivers.claude_agent_sdk,
    ],
)


@pytest.fixture
def git(root, plan):
    def git(*arguments):
        return subprocess.check_output(["git", *arguments], cwd=root, text=True).strip()

    git("init", "-q")
    git("config", "user.name", "Test")
    git("config", "user.email", "test@example.invalid")
    git("add", ".")
    git("commit", "-qm", "Start")
    return git


@pytest.fixture
def play(root, git):
    def play(driver, *steps):
        script = Script(steps)
        driver(dw.Tools(root), script)
        assert not script.steps
        return script.seen()

    return play


@pytest.fixture
def someone_writes(plan):
    return lambda: plan.write_text(THEIRS)


@every_framework
def test_an_ordinary_run_is_not_stopped(driver, play, git):
    search = ("search_files", {"path": ".", "pattern": "*.toml"})
    seen = play(driver, [search], [READ], [EDIT], [WRITE], [("verify", {})], [COMMIT])
    assert "verdict: fresh" in seen[4]
    assert not [text for text in seen if "Nothing was" in text or "not run" in text]
    assert git("show", "HEAD:plan.toml") == "mine"


@every_framework
def test_a_stale_overwrite_is_stopped_however_often_it_is_tried(driver, play, plan, someone_writes):
    seen = play(driver, [READ], someone_writes, [WRITE], [WRITE], [WRITE])
    assert all("Nothing was written" in text and "3 | THREE" in text for text in seen[1:]), seen
    assert plan.read_text() == THEIRS


@every_framework
def test_a_write_in_the_same_turn_as_its_read_is_stopped(driver, play, plan, someone_writes):
    kept = []
    look = lambda: kept.append(plan.read_text())  # noqa: E731
    seen = play(driver, [READ], someone_writes, [READ, WRITE], look, [WRITE])
    assert "Nothing was written" in seen[2]
    assert (kept, plan.read_text()) == ([THEIRS], "mine\n")


@every_framework
def test_a_stale_commit_is_stopped_until_the_change_is_read(driver, play, git, someone_writes):
    commits = []
    count = lambda: commits.append(git("rev-list", "--count", "HEAD"))  # noqa: E731
    steps = [[READ], [EDIT], someone_writes, [COMMIT], [COMMIT], count, [READ], [COMMIT], count]
    seen = play(driver, *steps)
    assert all("not run" in text and "THREE" in text for text in seen[2:4]), seen
    assert commits == ["1", "2"]


@pytest.mark.parametrize("driver", [drivers.pydantic_ai, drivers.openai_agents, drivers.deepagents])
def test_wrong_arguments_reach_the_model_as_a_result(driver, play):
    [text] = play(driver, [("read_text_file", {"file": "plan.toml"})])
    assert "path: string" in text


def test_deepagents_own_search_and_read_license_no_write(play, plan):
    grep = ("grep", {"pattern": "two", "output_mode": "content"})
    read = ("read_file", {"file_path": "/plan.toml"})
    delete = ("delete", {"file_path": "/plan.toml"})
    seen = play(drivers.deepagents_with_shell, [grep], [read], [EDIT], [delete])
    assert "two" in seen[0] and "three" in seen[1] and "has not been read" in seen[2]
    assert plan.read_text() == "one\ntwo\nthree\n"


def test_deepagents_permissions_are_refused_and_not_ignored(root):
    from deepagents import FilesystemPermission, create_deep_agent

    from drift_witness.deepagents import Files

    deny = FilesystemPermission(operations=["write"], paths=["/**"], mode="deny")
    model = drivers.chat_model(Script([]))
    with pytest.raises(ValueError, match="permissions"):
        create_deep_agent(model, middleware=[Files(dw.Tools(root))], permissions=[deny])


def test_claudes_own_write_tool_is_gone(play, root):
    write = ("Write", {"file_path": str(root / "new"), "content": ""})
    play(drivers.claude_agent_sdk, [write])
    assert not (root / "new").exists()
