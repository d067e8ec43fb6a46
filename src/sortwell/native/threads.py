"""Running kernels, which release the interpreter's lock, on several cores."""

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from sortwell.errors import SortwellError

_Job = TypeVar("_Job")
_Result = TypeVar("_Result")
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


def in_parallel(work: Callable[[_Job], _Result], jobs: Iterable[_Job]) -> list[_Result]:
    """The results in order. Only the outermost call with several jobs starts threads, and none outlives it."""
    jobs = list(jobs)
    if len(jobs) < 2 or getattr(_this_thread, "is_worker", False) or (threads := thread_count()) == 1:
        return [work(job) for job in jobs]
    with ThreadPoolExecutor(threads, initializer=setattr, initargs=(_this_thread, "is_worker", True)) as pool:
        return list(pool.map(work, jobs))
