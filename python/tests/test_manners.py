"""Exceptions, reprs and docstrings."""

import errno
import inspect
import os
import pickle
import subprocess
from importlib.metadata import version

import pytest

import drift_witness as dw
from support import raising


@pytest.mark.parametrize(
    ("name", "kind", "number"),
    [
        ("missing", FileNotFoundError, errno.ENOENT),
        ("folder", IsADirectoryError, errno.EISDIR),
        ("loop", OSError, errno.ELOOP),
        ("fifo", OSError, errno.EINVAL),
    ],
)
def test_an_os_error_carries_its_errno_and_filename(root, reads, name, kind, number):
    (root / "folder").mkdir()
    (root / "loop").symlink_to("loop")
    os.mkfifo(root / "fifo")
    for read in (dw.read, dw.read_text, dw.Reader, reads.read):
        with pytest.raises(kind) as raised:
            read(root / name)
        assert raised.value.errno == number
        assert root / raised.value.filename == root / name


def test_a_missing_root_is_file_not_found(root):
    with pytest.raises(FileNotFoundError) as raised:
        dw.ReadSet(root / "missing")
    assert raised.value.filename == str(root / "missing")


def test_text_that_is_not_utf8_is_a_decode_error(plan):
    plan.write_bytes(b"ab\xff")
    with pytest.raises(UnicodeDecodeError, match=r"plan\.toml") as raised:
        dw.read_text(plan)
    assert raised.value.start == 2


@pytest.mark.parametrize(
    "call",
    [
        lambda reads: dw.read(None),
        lambda reads: reads.read(3),
        lambda reads: reads.write("new", 3),
        lambda reads: reads.update("new", "not callable"),
        lambda reads: reads.update("new", lambda old: None),
        lambda reads: reads.verify_only("plan.toml"),
        lambda reads: reads.refresh_all("plan.toml"),
        lambda reads: reads.attach(object()),
        lambda reads: dw.Manifest(reads.root).plan({"output": "input"}),
        lambda reads: dw.Http(deadline=[]),
        lambda reads: dw.Effect("e", int, expect="change", period=1).check(dw.History(), 3),
        lambda reads: dw.Witness(),
    ],
)
def test_a_wrong_type_is_a_type_error(reads, call):
    with pytest.raises(TypeError):
        call(reads)
    assert list(reads.root.iterdir()) == []


@pytest.mark.parametrize(
    "call",
    [
        lambda reads: dw.read("a\0b"),
        lambda reads: dw.read(reads.root / "a\0b"),
        lambda reads: dw.track("git:HEAD"),
        lambda reads: reads.adopt("git:HEAD", b""),
        lambda reads: reads.read(""),
        lambda reads: reads.read("a\0b"),
        lambda reads: reads.read("\udcff"),
        lambda reads: reads.read(b"\xff"),
        lambda reads: reads.glob("["),
        lambda reads: reads.read_lines("plan.toml", 0),
        lambda reads: reads.read_lines("plan.toml", -1),
        lambda reads: reads.read_lines("plan.toml", 3, 2),
        lambda reads: reads.edit("plan.toml", "", "new"),
        lambda reads: reads.with_trust("always"),
        lambda reads: dw.Http(deadline=-1),
        lambda reads: dw.Http(deadline=float("nan")),
        lambda reads: dw.Http(deadline="soon"),
        lambda reads: dw.Http(root_certificates="not PEM"),
        lambda reads: dw.Effect("e", int, expect="rise", period=1),
        lambda reads: dw.Project.init(reads.root).scope(""),
        lambda reads: dw.Project.init(reads.root).claims.take("deploy", "me", lease=0),
        lambda reads: dw.ReadSet.from_json("[" * 100_000),
    ],
)
def test_a_wrong_value_is_a_value_error(reads, plan, call):
    with pytest.raises(ValueError):
        call(reads)


@pytest.mark.parametrize("error", [KeyError("mine"), dw.Refused("mine"), KeyboardInterrupt()])
def test_a_transforms_exception_comes_back_as_itself(reads, plan, error):
    for update in (dw.update, reads.update):
        with pytest.raises(type(error)) as raised:
            update(plan, raising(error))
        assert raised.value is error
    assert plan.read_text() == "one\ntwo\nthree\n"


def test_an_exception_keeps_its_message_and_findings_through_a_pickle(reads):
    with pytest.raises(dw.Unknown) as raised:
        reads.verify().require_fresh()
    copy = pickle.loads(pickle.dumps(raised.value))
    assert (type(copy), str(copy)) == (dw.Unknown, str(raised.value))
    assert copy.findings == raised.value.findings != ()


def test_a_repr_says_what_the_object_is_about(root, reads, project, plan):
    witness = dw.track(plan)
    reads.insert(witness)
    plan.unlink()
    assert repr(witness) == f"<Witness of '{plan}': {witness.digest[:12]}>"
    assert repr(witness.verify()) == f"<Verdict drifted: '{plan}' (deleted)>"
    assert repr(reads) == f"<ReadSet in '{root}': 1 witnessed>"
    assert repr(reads.verify()) == "<Report drifted: 1 checked, 1 not fresh>"
    assert repr(project.scope("a")) == f"<ReadSet in '{root}': scope 'a'>"


def test_everything_public_has_a_docstring():
    exports = [getattr(dw, name) for name in dw.__all__]
    public = [each for each in exports if inspect.isclass(each) or inspect.isbuiltin(each)]
    for owner in [each for each in public if each.__module__ == "drift_witness"]:
        public += [getattr(owner, name) for name in dir(owner) if not name.startswith("_")]
    assert dw.ReadSet.read in public
    assert [each for each in public if not each.__doc__] == []


def test_the_version_is_the_command_lines(binary):
    printed = subprocess.check_output([binary, "--version"], text=True)
    assert dw.__version__ == version("drift-witness") == printed.split()[1]
