import os
import shutil
from pathlib import Path

import pytest

import drift_witness as dw


def test_the_same_bytes_are_fresh_however_they_were_saved(plan):
    content, witness = dw.read(plan)
    plan.write_bytes(content)
    verdict = witness.verify()
    verdict.require_fresh()
    assert verdict
    assert (verdict.freshness, verdict.kind, verdict.subject) == ("fresh", "digest", str(plan))


def test_changed_bytes_are_false_and_raise_drifted(plan):
    _, witness = dw.read_text(plan)
    plan.write_text("one\n2\nthree\n")
    verdict = witness.verify()
    assert not verdict
    assert verdict.hunks == [dw.Hunk(line=2, added=1, removed=1, text=("2",))]
    with pytest.raises(dw.Drifted, match="line 2 changed") as raised:
        verdict.require_fresh()
    assert isinstance(raised.value, dw.NotFresh)
    assert raised.value.findings == (verdict,)


def test_a_failure_to_look_is_false_and_raises_unknown(plan):
    _, witness = dw.read(plan)
    plan.unlink()
    plan.symlink_to(plan)
    verdict = witness.verify()
    assert not verdict
    assert (verdict.freshness, verdict.kind) == ("unknown", "failed")
    with pytest.raises(dw.Unknown) as raised:
        verdict.require_fresh()
    assert isinstance(raised.value, dw.NotFresh)


def test_a_relative_path_is_resolved_at_the_read(plan, monkeypatch):
    monkeypatch.chdir(plan.parent)
    _, witness = dw.read("plan.toml")
    monkeypatch.chdir("/")
    assert witness.verify()


def test_every_kind_of_path_names_the_same_file(plan):
    with os.scandir(plan.parent) as entries:
        spellings = [str(plan), bytes(plan), next(entries)]
    assert [dw.read(path) for path in spellings] == [dw.read(plan)] * 3


def test_an_absence_is_witnessed(root):
    witness = dw.track(root / "FREEZE")
    assert (witness.digest, witness.verify().kind) == (None, "absence")
    (root / "FREEZE").touch()
    assert witness.verify().kind == "appeared"


def test_adopted_bytes_are_judged_against_the_file(plan):
    assert dw.adopt(plan, plan.read_bytes()).verify()
    assert not dw.adopt(plan, b"older").verify()


def test_a_listing_names_what_came_and_went(root, plan):
    (names, listed), (paths, matched) = dw.listdir(root), dw.glob(root / "*.toml")
    assert (names, paths) == ([Path("plan.toml")], [plan])
    plan.rename(root / "next.toml")
    verdict = listed.verify()
    assert (verdict.added, verdict.removed) == ([Path("next.toml")], [Path("plan.toml")])
    assert not matched.verify()


def test_each_write_gives_the_witness_for_the_next(root):
    path = root / "new"
    first = dw.create(path, "a b").witness
    second = first.edit("b", "c").witness
    for stale in (lambda: first.write("lost"), first.remove, lambda: dw.create(path, "lost")):
        with pytest.raises(dw.Refused):
            stale()
    assert path.read_text() == "a c"
    assert second.remove().witness.verify().kind == "absence"


def test_update_runs_again_on_the_bytes_of_whoever_wrote_first(root):
    path, seen = root / "log", []

    def append(old):
        seen.append(old)
        if old is None:
            path.write_text("theirs ")
        return (old or b"") + b"ours"

    dw.update(path, append)
    assert (seen, path.read_text()) == ([None, b"theirs "], "theirs ours")


def test_a_reader_streams_and_witnesses_the_whole_file(plan):
    reader = dw.Reader(plan)
    assert reader.read(4) == b"one\n"
    with open(plan.with_name("rest"), "wb") as rest:
        shutil.copyfileobj(reader, rest)
    assert plan.with_name("rest").read_text() == "two\nthree\n"
    assert reader.finish() == dw.track(plan)
    with pytest.raises(ValueError, match="finished"):
        reader.read()
