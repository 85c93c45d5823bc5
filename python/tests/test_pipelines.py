"""Many outputs at once, globs that leave things out, and sets as collections."""

from pathlib import Path

import pytest

import drift_witness as dw


def test_a_plan_records_values_and_the_manifest_says_what_has_no_output(tmp_path):
    (tmp_path / "build").mkdir()
    (tmp_path / ".gitignore").write_text("build/\n")
    for name in ("a.md", "b.md", "draft.md", "build/c.md"):
        (tmp_path / name).write_text(name)
    manifest = dw.Manifest(tmp_path)
    with manifest.plan({"value:a": ["a.md"]}) as plan:
        plan.value("a", "chunk")
    assert manifest.outputs() == ["value:a"]
    assert manifest.without_output("**/*.md", exclude=["draft*"], gitignore=True) == [Path("b.md")]
    (tmp_path / "a.md").write_text("changed")
    assert [finding.remedy for finding in manifest.stale().findings] == ["derive"]
    manifest.underive_all(["value:a"])
    assert manifest.outputs() == []


def test_one_exclusion_that_is_not_in_a_list_is_refused(tmp_path):
    with pytest.raises(TypeError):
        dw.ReadSet(tmp_path).glob("*", exclude="target")


def test_sets_merge_and_take_in_what_the_host_did(tmp_path):
    reads, other = dw.ReadSet(tmp_path), dw.ReadSet(tmp_path)
    assert reads and len(reads) == 0
    assert reads.glob("*") == []
    (tmp_path / "f").write_bytes(b"one\ntwo\n")
    assert reads.refresh_glob("*") == [Path("f")]
    other.adopt_lines("f", b"one\ntwo\n", 1, 1)
    reads.merge(other)
    assert "f" in reads and len(reads) == 2
    with pytest.raises(dw.Refused):
        reads.edit("f", "two", "2")
    with pytest.raises(dw.NoMatch):
        reads.edit("f", "three", "3")
    (tmp_path / "g").write_bytes(b"mine")
    reads.adopt_write("g", b"mine")
    assert reads.verify()
