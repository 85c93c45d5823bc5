"""File tools for a model."""

from __future__ import annotations

import functools
import inspect
import json
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from os import PathLike
from typing import Any, ParamSpec, TypeVar, overload

from . import _native

_P = ParamSpec("_P")
_R = TypeVar("_R")


@dataclass(frozen=True)
class ToolDefinition:
    """One tool, as a model's API wants it described."""

    name: str
    title: str
    description: str
    input_schema: dict[str, Any]
    is_read_only: bool
    is_destructive: bool


@dataclass(frozen=True)
class Reply:
    """The result of a tool. Give the model all of `text`. It is true unless it is an error.

    `written` says that files were changed; in an error, that they may have been.
    `report` is what `verify` found.
    """

    text: str
    is_error: bool
    written: bool
    version: str | None
    report: _native.Report | None

    def __bool__(self) -> bool:
        return not self.is_error

    def __str__(self) -> str:
        return self.text


class Tools:
    """The file tools of one conversation, confined to a folder or to the root of a `ReadSet`.

    `max_read` is the most bytes that one call shows, 24,000 by default. Threads can share the
    tools, and their calls run one at a time. They pickle as their set does.
    """

    def __init__(
        self, reads: _native.ReadSet | str | PathLike[str], *, max_read: int | None = None
    ) -> None:
        self.reads = reads if isinstance(reads, _native.ReadSet) else _native.ReadSet(reads)
        self._max_read = max_read
        self._tools = _native.Tools(self.reads, max_read)

    @staticmethod
    def definitions() -> list[ToolDefinition]:
        """Each tool's name, description and JSON Schema."""
        return _native.Tools.definitions()

    @property
    def instructions(self) -> str:
        """A few sentences for the system prompt."""
        return self._tools.instructions()

    def call(self, name: str, arguments: Mapping[str, Any] | str | None = None) -> Reply:
        """Run a tool. `arguments` may be the JSON text that the model wrote.

        Bad input and refusals are replies too, which the model can act on.
        """
        if not isinstance(arguments, str):
            arguments = json.dumps(arguments, default=_plain)
        # As an escape, half a surrogate pair is refused like any other bad JSON.
        name, arguments = (
            it.encode(errors="backslashreplace").decode() for it in (name, arguments)
        )
        return self._tools.call(name, arguments)

    async def acall(self, name: str, arguments: Mapping[str, Any] | str | None = None) -> Reply:
        """As `call`, on a worker thread."""
        import asyncio  # It is slow to import, and most users of the package never need it.

        return await asyncio.to_thread(self.call, name, arguments)

    def verify(self) -> Reply:
        """The `verify` tool, for your commit step. It is true only if all is fresh."""
        return self.call("verify")

    @overload
    def guard(self, step: Callable[_P, Awaitable[_R]]) -> Callable[_P, Awaitable[_R | str]]: ...

    @overload
    def guard(self, step: Callable[_P, _R]) -> Callable[_P, _R | str]: ...

    def guard(self, step: Callable[..., Any]) -> Callable[..., Any]:
        """Decorate a tool of your own that cannot be undone, such as a commit.

        Unless all is fresh it does not run, and returns the reason as text for the model.
        """

        @functools.wraps(step)
        def guarded(*args: Any, **kwargs: Any) -> Any:
            reply = self.verify()
            return step(*args, **kwargs) if reply else not_run(reply)

        @functools.wraps(step)
        async def guarded_async(*args: Any, **kwargs: Any) -> Any:
            reply = await self.acall("verify")
            return await step(*args, **kwargs) if reply else not_run(reply)

        return guarded_async if inspect.iscoroutinefunction(step) else guarded

    def against_command(self, command: str) -> str | None:
        """Why a shell command must not run: it commits, pushes or deploys over a change."""
        if not _native.is_irreversible(command):
            return None
        reply = self.verify()
        return None if reply else not_run(reply)

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial(type(self), max_read=self._max_read), (self.reads,)

    def __repr__(self) -> str:
        return f"<Tools in {str(self.reads.root)!r}>"


def not_run(reply: Reply) -> str:
    return f"This step was not run.\n{reply.text}"


def _plain(value: object) -> object:
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, PathLike):
        return value.__fspath__()
    # No argument has this shape, so the reply says what is wrong.
    return {"not JSON": type(value).__name__}
