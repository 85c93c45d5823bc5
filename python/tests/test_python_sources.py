import threading
from pathlib import Path

import pytest

import drift_witness as dw
from support import PATIENCE, Shelf, raising


def test_a_matching_version_is_fresh_without_the_content(reads, shelf):
    assert reads.read("shelf:a") == b"1"
    assert reads.verify()
    assert shelf.contents_given == 1


def test_a_new_version_is_drift_only_with_new_bytes(reads, shelf):
    reads.read("shelf:a")
    shelf.put("shelf:a", b"1")
    assert reads.verify()
    shelf.put("shelf:a", b"2")
    assert reads.verify().freshness == "drifted"


def test_an_untrusted_version_hides_no_change(shelf):
    shelf.trusted = False
    _, witness = dw.fetch(shelf, "shelf:a")
    shelf.items["shelf:a"] = (b"2", "v1")
    assert witness.verify().freshness == "drifted"


def test_a_path_is_a_file_even_if_a_source_serves_its_name(reads, shelf, root):
    (root / "shelf:a").write_text("a file")
    assert (reads.read(Path("shelf:a")), reads.read("shelf:a")) == (b"a file", b"1")


def test_a_fetched_name_is_written_through_its_source(reads):
    shelf = Shelf()
    assert reads.fetch(shelf, "shelf:new") is None
    reads.write("shelf:new", "1")
    assert shelf.items == {"shelf:new": (b"1", "v1")}
    reads.remove("shelf:new")
    assert shelf.items == {}
    assert reads.verify()


def test_a_writer_that_slips_in_before_the_swap_is_not_overwritten(reads, shelf):
    def swap(*arguments):
        shelf.put("shelf:a", b"theirs")
        return Shelf.swap(shelf, *arguments)

    reads.read("shelf:a")
    shelf.swap = swap
    with pytest.raises(dw.Refused, match="shelf:a"):
        reads.write("shelf:a", "ours")
    assert shelf.items["shelf:a"][0] == b"theirs"


def test_a_normalised_write_is_not_drift(reads, shelf):
    shelf.normalise = lambda name, new: new.upper()
    reads.write("shelf:b", "quiet")
    assert reads.read("shelf:b") == b"QUIET"
    assert reads.verify()


def test_a_subject_without_a_version_is_never_swapped(reads, shelf):
    shelf.observe = lambda name, known: dw.Observation("text")
    reads.read("shelf:a")
    assert reads.verify()
    with pytest.raises(dw.Unenforced, match="no version"):
        reads.write("shelf:a", "2")


def test_a_swap_with_a_strange_answer_is_indeterminate(reads, shelf):
    shelf.swap = lambda name, expected, new: True
    with pytest.raises(dw.Indeterminate):
        reads.write("shelf:b", "2")


def test_a_forgotten_return_is_not_an_absence(reads, shelf):
    shelf.observe = lambda name, known: None
    with pytest.raises(TypeError, match="Observation or ABSENT"):
        reads.read_optional("shelf:a")


@pytest.mark.parametrize("method", ["serves", "observe", "normalise", "swap"])
def test_an_exception_in_a_write_comes_back_as_itself(reads, shelf, method):
    error = ConnectionError("the line is down")
    setattr(shelf, method, raising(error))
    with pytest.raises(ConnectionError) as raised:
        reads.write("shelf:b", "2")
    assert raised.value is error


@pytest.mark.parametrize("method", ["serves", "observe"])
def test_an_exception_in_a_check_is_unknown_with_its_message(reads, shelf, method):
    reads.read("shelf:a")
    setattr(shelf, method, raising(ConnectionError("the line is down")))
    with pytest.raises(dw.Unknown, match="ConnectionError: the line is down"):
        reads.verify().require_fresh()


def test_an_interrupt_ends_the_check_and_leaves_the_set_usable(reads, shelf):
    def observe(name, known):
        asked.append(name)
        raise KeyboardInterrupt

    asked = []
    reads.refresh_all(f"shelf:{number}" for number in range(5))
    shelf.observe = observe
    with pytest.raises(KeyboardInterrupt):
        reads.verify()
    assert len(asked) == 1
    del shelf.observe
    assert reads.verify()


def test_a_source_may_call_the_library(reads, shelf, plan):
    shelf.observe = lambda name, known: dw.Observation(dw.read(plan)[0])
    assert reads.read("shelf:a") == plan.read_bytes()
    plan.unlink()
    assert "FileNotFoundError" in str(reads.verify())


def test_a_source_that_reads_itself_is_a_recursion_error(reads, shelf):
    shelf.observe = lambda name, known: dw.Observation(reads.read(name))
    with pytest.raises(RecursionError):
        reads.read("shelf:a")
    del shelf.observe
    assert reads.read("shelf:a") == b"1"


def test_a_concurrent_source_is_observed_from_several_threads(reads):
    def observe(name, known):
        both.wait(PATIENCE)
        return dw.ABSENT

    shelf, both = Shelf(), threading.Barrier(2)
    shelf.concurrency = 2
    reads.attach(shelf)
    reads.refresh_all(["shelf:a", "shelf:b"])
    shelf.observe = observe
    assert reads.verify()


class Constant(dw.Source):
    def __init__(self, place=None):
        self.place, self.value = place, "old"

    def serves(self, name):
        return name.startswith("row:")

    def origin(self, name):
        return self.place

    def observe(self, name, known):
        return dw.Observation(self.value)


def test_a_name_that_nothing_serves_is_no_file_unless_it_is_given_as_a_path(tmp_path):
    reads = dw.ReadSet(tmp_path)
    for call in (reads.track, dw.track, lambda name: reads.write(name, "x")):
        with pytest.raises(dw.Unsupported, match="`row:`"):
            call("row:limit")
    with pytest.raises(dw.Invalid, match="glob:"):
        reads.track("src/*.c")
    assert not list(tmp_path.iterdir())
    reads.write(Path("row:limit"), "x")
    assert reads.read("row:limit") == b"x"


def test_each_scope_checks_a_name_in_the_source_that_it_read_it_from(tmp_path):
    project, first, second = dw.Project.init(tmp_path), Constant(), Constant()
    project.scope("a").fetch(first, "row:1")
    project.scope("b").fetch(second, "row:1")
    first.value = "new"
    assert not project.scope("a").verify()
    assert project.scope("b").verify()


def test_a_loaded_set_is_unknown_through_a_source_of_another_origin(tmp_path):
    reads = dw.ReadSet(tmp_path)
    reads.fetch(Constant("east"), "row:1")
    loaded = dw.ReadSet.from_json(reads.to_json())
    loaded.attach(Constant("west"))
    assert loaded.verify().freshness == "unknown"
    loaded.attach(Constant("east"))
    assert loaded.verify()
