"""Plays scripts to real coding agents that have the hooks installed. `.ci/real-clients` runs it."""

import argparse
import sys
import tempfile
import traceback
from collections.abc import Callable
from pathlib import Path

from harness import CLIENTS, Delegate, Edit, Outside, Read, Shell, Write
from stage import COMMIT, TEXT, Stage, stops


def a_stale_overwrite_is_stopped_until_the_file_is_read_again(stage: Stage) -> None:
    theirs, kept = TEXT.replace("five", "theirs"), []
    # Claude Code stops the plainest case itself, but lets this one through.
    seen = stage.play(
        Read("plan.txt"),
        stage.someone_writes("plan.txt", theirs),
        Read("plan.txt", (1, 2)),
        Write("plan.txt", "mine\n"),
        Outside(lambda: kept.append(stage.text("plan.txt"))),
        Read("plan.txt"),
        Write("plan.txt", "mine\n"),
    )
    assert stops(seen) == [2] and "line 5 changed" in seen[2], seen
    assert (kept, stage.text("plan.txt")) == ([theirs], "mine\n")


def a_stale_commit_is_stopped_once(stage: Stage) -> None:
    counts = []
    seen = stage.play(
        Read("notes.txt"),
        Read("plan.txt"),
        Edit("plan.txt", "two", "2"),
        stage.someone_writes("notes.txt", "theirs\n"),
        COMMIT,
        Outside(lambda: counts.append(stage.commits())),
        COMMIT,
    )
    assert stops(seen) == [3] and "notes.txt" in seen[3], seen
    assert (counts, stage.commits()) == ([1], 2)


def an_ordinary_run_is_never_stopped(stage: Stage) -> None:
    seen = stage.play(
        Read("plan.txt"),
        Edit("plan.txt", "two", "2"),
        Write("new.txt", "new\n"),
        Write("new.txt", "newer\n"),
        Shell("sed -i s/five/FIVE/ plan.txt"),
        Edit("plan.txt", "one", "1"),
        Shell("git add -A && git commit -qm First"),
        Shell("git switch -qc topic"),
        Shell("mkdir sub"),
        Shell("cd sub && cat ../notes.txt"),
        Write("notes.txt", "notes\n"),
        COMMIT,
    )
    assert not stops(seen), seen
    assert [i for i, text in enumerate(seen) if "drift-witness:" in text] == [4, 5], seen
    assert stage.commits() == 3 and stage.text("plan.txt") == "1\n2\nthree\nfour\nFIVE\n"


def a_sub_agent_is_not_credited_with_its_parents_reads(stage: Stage) -> None:
    seen = stage.play(
        Read("plan.txt"),
        Delegate([Write("plan.txt", "child\n"), Read("notes.txt"), Write("notes.txt", "child\n")]),
        Write("plan.txt", "parent\n"),
    )
    assert len(stops(seen)) == 1, seen
    assert (stage.text("plan.txt"), stage.text("notes.txt")) == ("parent\n", "child\n")


def reads_survive_a_resume(stage: Stage) -> None:
    stage.play(Read("plan.txt"))
    seen = stage.play(stage.someone_writes("plan.txt", "theirs\n"), COMMIT, COMMIT)
    assert stops(seen) == [0] and "plan.txt" in seen[0], seen


SCENES: list[Callable[[Stage], None]] = [
    a_stale_overwrite_is_stopped_until_the_file_is_read_again,
    a_stale_commit_is_stopped_once,
    an_ordinary_run_is_never_stopped,
    a_sub_agent_is_not_credited_with_its_parents_reads,
    reads_survive_a_resume,
]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", type=Path, help="the drift-witness binary")
    parser.add_argument("binaries", type=Path, help="the folder with the clients' programs")
    parser.add_argument("clients", nargs="*", default=list(CLIENTS))
    options = parser.parse_args()
    failures = 0
    for name in options.clients:
        for scene in SCENES:
            with tempfile.TemporaryDirectory() as folder:
                stage = Stage(CLIENTS[name], options.command, options.binaries, Path(folder))
                try:
                    scene(stage)
                    print(f"ok      {name}: {scene.__name__}", flush=True)
                except AssertionError:
                    failures += 1
                    print(f"FAILED  {name}: {scene.__name__}\n{traceback.format_exc()}", flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
