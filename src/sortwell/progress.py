"""Long jobs say here how far they are. Nothing is shown unless someone listens, as the command line does."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

type Advance = Callable[[float], None]
"""Adds to the work done. It may be called from any thread."""
type Listener = Callable[[str, float | None], AbstractContextManager[Advance]]


def unheard(amount: float) -> None:
    """The `Advance` of a step that nobody watches."""


def unseen(doing: str, total: float | None) -> AbstractContextManager[Advance]:
    """The `Listener` for steps that are too many to show."""
    return nullcontext(unheard)


_listener: ContextVar[Listener] = ContextVar("listener", default=unseen)


def step(doing: str, total: float | None = None) -> AbstractContextManager[Advance]:
    return _listener.get()(doing, total)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
