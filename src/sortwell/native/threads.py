"""Running kernels, which release the interpreter's lock, on several cores."""

import os
import threading
from collections.abc import Callable, Iterable

from sortwell.errors import SortwellError

_MOST = 16  # Each thread holds its own buffers, and more gain little on work that waits for memory.
_this_thread = threading.local()


def thread_count() -> int:
    """SORTWELL_THREADS, or the cores that this process may use."""
    asked = os.environ.get("SORTWELL_THREADS")
    if not asked:
        return min(len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1, _MOST)
    if not asked.isdecimal() or int(asked) < 1:
        raise SortwellError(f"SORTWELL_THREADS must be a whole number from 1 up, not {asked!r}.")
    return int(asked)


def in_parallel[Job, Answer](work: Callable[[Job], Answer], jobs: Iterable[Job]) -> list[Answer]:
    """The results in order. Only the outermost call with several jobs starts threads, and none outlives it."""
    jobs = list(jobs)
    if len(jobs) < 2 or getattr(_this_thread, "is_worker", False) or (threads := thread_count()) == 1:
        return [work(job) for job in jobs]
    waiting, results = enumerate(jobs), {}
    errors: list[BaseException] = []

    def drain() -> None:
        _this_thread.is_worker = True
        try:
            for place, job in waiting:
                if errors:
                    break
                results[place] = work(job)
        except BaseException as error:  # Ctrl-C too, which must stop the other threads.
            errors.append(error)
        _this_thread.is_worker = False

    # The calling thread works too: its memory and caches are warm, which a job of milliseconds feels.
    others = [threading.Thread(target=drain, daemon=True) for _ in range(min(threads, len(jobs)) - 1)]
    for thread in others:
        thread.start()
    drain()
    for thread in others:
        thread.join()
    if errors:
        raise errors[0]
    return [results[place] for place in range(len(jobs))]
