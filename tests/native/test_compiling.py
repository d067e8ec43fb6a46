"""The cache of compiled kernels leans on Numba's inner parts, so each of its promises is held here."""

import os
import pty
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

import sortwell

SCRIPT = """
import numpy as np
from sortwell.cli.bars import showing
from sortwell.learners.descent import squared_lengths as kernel
with showing():
    kernel(np.array([0, 2]), np.array([3, 4], np.float32), squares := np.zeros(1))
print(squares[0], len(kernel.stats.cache_hits))
"""


@pytest.fixture
def fresh():
    shutil.copytree(Path(sortwell.__file__).parent, "sortwell", ignore=shutil.ignore_patterns("__pycache__"))

    def run(script=SCRIPT, **how):
        settings = os.environ | {"NUMBA_CACHE_DIR": "cache", "TERM": "xterm", "PYTHONDONTWRITEBYTECODE": "1"}
        done = subprocess.run([sys.executable, "-c", script], env=settings, stdout=subprocess.PIPE, check=True, **how)
        return done.stdout.decode().split()

    return run


def test_a_kernel_is_compiled_once_and_again_when_its_helpers_change(fresh):
    assert [fresh(), fresh()] == [["25.0", "0"], ["25.0", "1"]]
    with Path("sortwell/native/lanes.py").open("a") as file:
        file.write("\n")
    assert fresh() == ["25.0", "0"]


def test_a_disk_too_full_for_the_cache_stops_nothing(fresh):
    no_room = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
    assert fresh(no_room + SCRIPT) == ["25.0", "0"]
    assert fresh() == ["25.0", "0"]


def test_a_terminal_is_told_of_compiling(fresh):
    ours, theirs = pty.openpty()
    fresh(stderr=theirs)
    os.close(theirs)
    screen = b""
    with suppress(OSError):
        while more := os.read(ours, 4096):
            screen += more
    assert b"Compiling" in screen
