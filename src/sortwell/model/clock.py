"""Keeping to a time limit."""

import math
import threading
import time

from sortwell.progress import Advance

_SPARE_SHARE, _SPARE_SECONDS = 0.1, 0.3
"""For calibrating and saving, and for fits that take longer than the one before."""
_TELLING = 0.1
"""Once this share of the allowed time has gone, the pace so far foretells the whole."""


class OutOfTime(Exception):
    pass


class Clock:
    def __init__(self, limit: float | None = None) -> None:
        self.limit, self._began = limit, time.monotonic()

    @property
    def spent(self) -> float:
        return time.monotonic() - self._began

    @property
    def left(self) -> float:
        return self.limit * (1 - _SPARE_SHARE) - _SPARE_SECONDS - self.spent if self.limit else math.inf


def within(seconds: float, advance: Advance) -> Advance:
    """For work that adds up to 1. It raises `OutOfTime` as soon as the work is sure to take longer."""
    clock, lock, done = Clock(), threading.Lock(), 0.0

    def watch(amount: float) -> None:
        nonlocal done
        advance(amount)
        with lock:
            done += amount
        if done < 0.99 and clock.spent > seconds * max(done, _TELLING):
            raise OutOfTime

    return watch
