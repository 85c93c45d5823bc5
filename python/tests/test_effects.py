import pickle
from datetime import datetime, timedelta, timezone

import pytest

import drift_witness as dw
from support import raising

MONDAY = datetime(2027, 1, 4, 9, 0, 0, 250, tzinfo=timezone.utc)
DAY = timedelta(days=1)


def test_an_effect_is_true_only_while_it_moves():
    counts, history = iter([1, 2, 2]), dw.History()
    effect = dw.Effect("posts", counts.__next__, expect="increase", period=DAY, evidence="external")
    reports = [effect.check(history, MONDAY + days * DAY) for days in (0, 1, 4)]
    assert [report.verdict for report in reports] == ["unknown", "moved", "stalled"]
    assert [bool(report) for report in reports] == [False, True, False]
    last = reports[-1]
    assert (last.sample, last.sampled, last.evidence) == (2, MONDAY + 4 * DAY, "external")
    assert effect.report(pickle.loads(pickle.dumps(history)), MONDAY + 4 * DAY) == last


def test_text_is_sampled_by_its_digest(project):
    heads = iter(["abc", b"def"])
    effect = dw.Effect("head", heads.__next__, expect="change", period="1h")
    assert [project.check_effect(effect).verdict for _ in range(2)] == ["unknown", "moved"]


@pytest.mark.parametrize(
    ("probe", "message"),
    [(raising(OSError("no feed")), "OSError: no feed"), (lambda: None, "not NoneType")],
)
def test_a_failing_probe_is_unknown_with_its_message(probe, message):
    report = dw.Effect("posts", probe, expect="increase", period=60).check(dw.History())
    assert report.verdict == "unknown"
    assert message in report.message


def test_an_interrupted_probe_is_not_swallowed(project):
    effect = dw.Effect("posts", raising(KeyboardInterrupt()), expect="change", period=60)
    with pytest.raises(KeyboardInterrupt):
        project.check_effect(effect)


def test_commands_and_subjects_are_sampled(reads, plan):
    printed = dw.Effect.of_command("a", "echo 7", expect="increase", period=60)
    counted = dw.Effect.of_subject("b", "glob:*.toml", reads, expect="increase", period=60)
    assert [effect.check(dw.History()).sample for effect in (printed, counted)] == [7, 1]


def test_a_configured_effect_shares_its_history_with_the_command_line(root, command):
    config = root / "drift-witness.toml"
    config.write_text('[effect.posts]\nsubject = "glob:*.md"\nexpect = "increase"\nperiod = "1h"')
    command("effect", "check")
    (root / "post.md").touch()
    project = dw.Project(config)
    (effect,) = project.effects()
    assert (effect.name, project.check_effect(effect).verdict) == ("posts", "moved")
