import csv
import gzip
import io
import shutil

import pytest

import drift_witness as dw


def test_a_reader_is_a_binary_file_object(plan):
    with dw.Reader(plan) as reader:
        assert isinstance(reader, io.BufferedIOBase)
        assert (reader.readable(), reader.writable(), reader.seekable()) == (True, False, False)
        buffer = bytearray(2)
        assert (reader.readline(), reader.readinto(buffer), buffer) == (b"one\n", 2, b"tw")
        assert list(reader) == [b"o\n", b"three\n"]
    assert reader.closed
    with pytest.raises(ValueError):
        reader.read()


def test_the_standard_library_reads_through_it_and_the_witness_is_of_the_whole_file(root):
    path = root / "rows.csv.gz"
    path.write_bytes(gzip.compress(b"a,b\n" * 100_000, compresslevel=0))
    reader = dw.Reader(path)
    assert next(csv.reader(io.TextIOWrapper(gzip.GzipFile(fileobj=reader)))) == ["a", "b"]
    witness = reader.finish()
    assert witness.digest == dw.track(path).digest

    copy = io.BytesIO()
    with dw.Reader(path) as reader:
        shutil.copyfileobj(reader, copy)
    assert copy.getvalue() == path.read_bytes()
    path.write_bytes(copy.getvalue()[:-1] + b"?")
    assert witness.verify().freshness == "drifted"
