"""Scenes about shell commands and someone else's uncommitted work."""

from collections.abc import Callable

from harness import Edit, Read, Shell, Together, Write
from stage import COMMIT, TEXT, Stage, stops

THEIRS = TEXT + "theirs\n"


def shell_discard_is_refused(stage: Stage) -> None:
    change = stage.someone_writes("notes.txt", THEIRS)
    seen = stage.play(Read("notes.txt"), change, Shell("git checkout -- notes.txt"))
    assert stops(seen) == [1] and stage.text("notes.txt") == THEIRS, seen


def shell_loss_inside_a_script_is_reported_and_recovered(stage: Stage) -> None:
    (stage.project / "tidy.sh").write_text("git checkout -- notes.txt\n")
    seen = stage.play(stage.someone_writes("notes.txt", THEIRS), Shell("sh tidy.sh"))
    assert "was lost" in seen[0] and stage.text("notes.txt") == TEXT, seen
    assert "lost to a command: notes.txt" in stage.witness("log")
    stage.witness("--quiet", "recover", "notes.txt")
    assert stage.text("notes.txt") == THEIRS


def shell_notice_does_not_let_a_commit_of_the_same_turn_through(stage: Stage) -> None:
    seen = stage.play(
        Read("notes.txt"),
        Edit("plan.txt", "two", "2"),
        stage.someone_writes("notes.txt", "theirs\n"),
        Together([Shell("touch other.txt"), COMMIT]),
    )
    assert 3 in stops(seen) and stage.commits() == 1, seen


def shell_work_of_the_agents_own_is_never_stopped(stage: Stage) -> None:
    seen = stage.play(
        Read("plan.txt"),
        Edit("plan.txt", "two", "2"),
        Shell("sed -i s/one/ONE/ plan.txt"),
        Shell("test -f plan.txt; false"),
        Shell("git stash -q"),
        Shell("git stash pop -q"),
        Edit("plan.txt", "ONE", "1"),
        Write("scratch.txt", "scratch\n"),
        Shell("rm scratch.txt"),
        COMMIT,
        Edit("plan.txt", "four", "4"),
        Shell("git checkout -- plan.txt"),
    )
    assert not stops(seen) and not any("was lost" in text for text in seen), seen
    assert (stage.commits(), stage.text("plan.txt")) == (2, "1\n2\nthree\nfour\nfive\n")


SCENES: list[Callable[[Stage], None]] = [
    shell_discard_is_refused,
    shell_loss_inside_a_script_is_reported_and_recovered,
    shell_notice_does_not_let_a_commit_of_the_same_turn_through,
    shell_work_of_the_agents_own_is_never_stopped,
]
