"""Sources written in Python."""

from __future__ import annotations

import enum
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Final

from ._errors import Unsupported


class Absent(enum.Enum):
    """The type of `ABSENT`, which a source reports for a subject that does not exist."""

    ABSENT = "absent"


ABSENT: Final = Absent.ABSENT


@dataclass(frozen=True)
class Observation:
    """What a source found of a subject that exists."""

    content: bytes | str | None = field(default=None, repr=False)
    """All of it. It may be left out only if `observe` was given a known version."""

    version: str | None = None
    """The version of those very bytes. Without one, every check hashes and no write is safe."""


class Source(ABC):
    """Something that can be observed and, where it has a version, swapped.

    A source only reports what it finds; the library judges. It may be called from any thread.
    """

    trusted: bool = True
    """Whether a version changes whenever the content does. If not, a match is hashed too."""

    concurrency: int = 1
    """How many calls to `observe` one check may run at a time."""

    @abstractmethod
    def serves(self, name: str, /) -> bool:
        """Whether `name` is one of this source's, usually by a prefix such as "row:"."""

    @abstractmethod
    def observe(self, name: str, known: str | None, /) -> Observation | Absent:
        """Look at `name`. If `known` is a version, the answer may be a version alone.

        A failure to look is an exception, never `ABSENT`.
        """

    def origin(self, name: str, /) -> str | None:
        """Where `name` is read from, such as a database's path. It is stored, so holds no secret.

        A witness is checked and written only through a source with the same origin.
        """
        return None

    def swap(self, name: str, expected: str | None, new: bytes | None, /) -> str | None:
        """Atomically replace `name` if it has the version `expected`, and return the next one.

        An `expected` of None means absent, and a `new` of None removes it. Raise `Refused`
        if it is not as expected, and `Indeterminate` if the write may have landed.
        """
        raise Unsupported(f"{name} cannot be written")

    def normalise(self, name: str, new: bytes, /) -> bytes:
        """The bytes that a read will give once `new` is written, if those can differ."""
        return new
