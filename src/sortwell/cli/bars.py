"""Progress bars on a terminal."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

from sortwell import progress


@contextmanager
def showing() -> Iterator[None]:
    columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True) as bars:

        @contextmanager
        def listener(doing: str, total: float | None) -> Iterator[progress.Advance]:
            task = bars.add_task(doing, total=total)
            yield lambda amount: bars.advance(task, amount)
            bars.update(task, total=1, completed=1)

        with progress.listening(listener), _compiling(bars):
            yield


@contextmanager
def _compiling(bars: Progress) -> Iterator[None]:
    """Numba tells of a function only when its cache lacks it. One compilation may hold others."""
    from numba.core import event

    task = bars.add_task("Compiling for this machine (only once)", total=None, start=False, visible=False)

    class Watcher(event.Listener):  # type: ignore[misc]
        depth = 0

        def on_start(self, _: Any) -> None:
            self.depth += 1
            bars.start_task(task)
            bars.update(task, visible=True)

        def on_end(self, _: Any) -> None:
            self.depth -= 1
            bars.update(task, visible=self.depth > 0)

    with event.install_listener("numba:compile", Watcher()):
        yield
