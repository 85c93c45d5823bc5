import json
import math
import subprocess
from datetime import datetime, timedelta, timezone

import pytest

import drift_witness as dw


def test_the_command_line_verifies_what_python_read(project, command, plan):
    scope = project.scope("release")
    scope.read_text("plan.toml")
    assert command("--scope", "release", "verify")[0] == 0
    plan.write_text("one\n2\nthree\n")
    status, report = command("--scope", "release", "verify")
    assert status == 1
    (theirs,), (ours,) = report["findings"], scope.verify().to_dict()["findings"]
    assert "Run `read`" in theirs.pop("message") and "Call `refresh`" in ours.pop("message")
    assert theirs == ours
    assert scope.verify().findings[0].to_dict() == scope.verify().to_dict()["findings"][0]


def test_python_writes_what_the_command_line_read(project, command, plan):
    command("--scope", "release", "track", "plan.toml")
    with pytest.raises(dw.Refused):
        project.scope("other").write(plan, "lost")
    project.scope("release").write(plan, "ours")
    assert command("--scope", "release", "verify")[0] == 0


def test_a_child_is_handed_the_project_wherever_it_starts(project, command):
    _, status = command("status", cwd="/", env=project.environ())
    assert status["state"] == project.status()["state"] == str(project.state)


def test_a_project_is_found_from_below_its_root(project, root, monkeypatch):
    (root / "src").mkdir()
    monkeypatch.chdir(root / "src")
    assert dw.Project.discover().root == dw.Project.around(".").root == root


def test_scopes_are_listed_copied_and_pruned(project, plan):
    project.scope("a").read(plan)
    project.copy_scope("a", "b")
    scopes = project.scopes()
    assert [(scope.name, scope.subjects) for scope in scopes] == [("a", 1), ("b", 1)]
    assert scopes[0].updated <= datetime.now(timezone.utc)
    assert project.prune_scopes(timedelta(days=1)) == project.prune_scopes(math.inf) == []
    assert project.prune_scopes(0) == scopes


def test_a_damaged_store_is_unknown_or_an_error(project, plan):
    project.scope("a").read(plan)
    (project.state / "store.sqlite").write_bytes(b"junk" * 1024)
    scope = dw.Project(project.config_path).scope("a")
    assert scope.verify().freshness == "unknown"
    with pytest.raises(dw.StoreError) as raised:
        scope.read(plan)
    assert raised.value.filename == str(project.state / "store.sqlite")


def test_a_reference_from_before_the_state_moved_to_gits_folder_still_loads(tmp_path):
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    root = tmp_path.resolve()
    saved = {"config": None, "root": str(root), "state": str(root / ".drift-witness")}
    assert dw.Project.from_json(json.dumps(saved)).state == root / ".git/drift-witness"
