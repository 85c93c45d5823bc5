"""Times the package beside its peers in one run, and prints a Markdown table.

    .ci/python --release
    target/python/venv/bin/pip install 'agent-coherence==0.15.*'
    target/python/venv/bin/python python/benches/compare.py [--tree FOLDER] [--scratch FOLDER]

agent-coherence starts its coordinator in this process, on 127.0.0.1.
"""

import argparse
import hashlib
import itertools
import os
import platform
import random
import statistics
import tempfile
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

from ccs.adapters.claude_code.lifecycle import stop_coordinator
from ccs.adapters.coherent_volume import CoherentVolume

import drift_witness as dw

FILES = 200
ROUNDS = 15
ROUND_SECONDS = 0.05
# A stamp earns trust once its file is three seconds old.
SETTLING_SECONDS = 3.1

Work = Callable[[], object]


def text(number: int) -> bytes:
    """6 KB in 100 lines."""
    return b"".join(b"%29d %29d\n" % (number, line) for line in range(100))


def one_round(work: Work) -> float:
    start = time.perf_counter()
    for calls in itertools.count(1):
        work()
        if (spent := time.perf_counter() - start) >= ROUND_SECONDS:
            return spent / calls


def row(name: str, ours: Work, peer: str, theirs: Work, target: float | None) -> None:
    # The two take turns, so that a busy moment costs both.
    rounds = [(one_round(ours), one_round(theirs)) for _ in range(ROUNDS + 1)][1:]
    our_time, their_time = (statistics.median(times) for times in zip(*rounds, strict=True))
    ratio = their_time / our_time
    goal = "none" if target is None else f"{target}x: {'met' if ratio >= target else 'missed'}"
    times = f"{our_time * 1e6:,.1f} µs | {peer} | {their_time * 1e6:,.1f} µs"
    print(f"| {name} | {times} | {ratio:.2f}x | {goal} |", flush=True)


def writer(write: Callable[[str, bytes], object], path: str) -> Work:
    # Other bytes each time, since the peer skips a write that changes nothing.
    contents = itertools.cycle([text(1), text(2), text(3)])
    return lambda: write(path, next(contents))


def compare_reads_and_writes(ours: Path, theirs: Path) -> None:
    def durable(path: str, content: bytes) -> None:
        with open(ours / "staged", "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        os.replace(ours / "staged", ours / path)
        folder = os.open(ours, os.O_RDONLY)
        os.fsync(folder)
        os.close(folder)

    reads, peer, path = dw.ReadSet(ours), "agent-coherence", "plan.md"
    try:
        volume = CoherentVolume(theirs, managed=(path,), bind_host="127.0.0.1")
        row("Read, 6 KB", lambda: reads.read(path), peer, lambda: volume.read(path), 50)
        name, guarded = "Guarded write, 6 KB", writer(reads.write, path)
        row(name, guarded, peer, writer(volume.write, path), 4)
        row(name, guarded, "write, fsync, rename, fsync", writer(durable, "plain.md"), None)
        reads.verify().require_fresh()
    finally:
        stop_coordinator(theirs)


def compare_checks(root: Path, paths: list[str]) -> None:
    def hash_each() -> None:
        for path in paths:
            with open(path, "rb", buffering=0) as file:
                hashlib.sha256(file.read()).digest()

    def stat_each() -> None:
        for path in paths:
            os.stat(path)

    reads = dw.ReadSet(root)
    reads.refresh_all(paths)
    name = f"Verify {len(paths):,} files"
    row(name, lambda: reads.verify().require_fresh(), "`hashlib.sha256` of each", hash_each, 5)
    row(name, lambda: reads.verify().require_fresh(), "`os.stat` of each", stat_each, 1)
    if hashed := reads.verify().work.hashed:
        print(f"| ({hashed} of those earn no trust here, and are hashed) |")


def compare_huge(path: Path) -> None:
    def hash_it() -> None:
        with open(path, "rb", buffering=0) as file:
            hashlib.file_digest(file, "sha256")

    path.write_bytes(os.urandom(512 << 20))
    row("Track 512 MiB", lambda: dw.track(path), "`hashlib.file_digest`", hash_it, None)
    row(
        "Read 512 MiB",
        lambda: dw.read(path),
        "`read_bytes` and `hashlib.sha256`",
        lambda: hashlib.sha256(path.read_bytes()),
        None,
    )


def files_in(tree: Path) -> list[str]:
    return sorted(str(path) for path in tree.rglob("*") if path.is_file() and not path.is_symlink())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--tree", type=Path, help="check this folder, not made-up 6 KB files")
    parser.add_argument("--scratch", default=".", help="write here; on tmpfs no stamp is trusted")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=options.scratch) as scratch:
        ours, theirs, tree = (Path(scratch, name).resolve() for name in ("ours", "theirs", "tree"))
        for folder in (ours, theirs, tree):
            folder.mkdir()
        for folder in (ours, theirs):
            (folder / "plan.md").write_bytes(text(0))
        for number in range(FILES):
            (tree / f"{number}.txt").write_bytes(text(number))
        tree = (options.tree or tree).resolve()
        time.sleep(SETTLING_SECONDS)

        print(f"Python {platform.python_version()}, agent-coherence {version('agent-coherence')}\n")
        print("| Work | drift-witness | Peer | Its time | Faster by | Target |")
        print("|---|--:|---|--:|--:|---|")
        compare_reads_and_writes(ours, theirs)
        files = files_in(tree)
        compare_checks(tree, random.Random(0).sample(files, min(FILES, len(files))))
        if options.tree:
            compare_checks(tree, files)
        compare_huge(ours / "huge")


if __name__ == "__main__":
    main()
