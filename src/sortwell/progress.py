"""Long jobs say here how far they are. Nothing is shown unless someone listens, as the command line does."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

Advance = Callable[[float], None]
"""Adds to the work done. It may be called from any thread."""
Listener = Callable[[str, float | None], AbstractContextManager[Advance]]


def unheard(amount: float) -> None:
    """The `Advance` of a step that nobody watches."""


_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def step(doing: str, total: float | None = None) -> AbstractContextManager[Advance]:
    listener = _listener.get()
    return listener(doing, total) if listener else nullcontext(unheard)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
