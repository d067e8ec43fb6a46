"""What the suites share: the data folder, clocks and Markdown tables."""

import re
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

import polars as pl

TEXT_SETS = (
    "banking77", "clinc150", "bigbasket", "naics2012", "systembolaget", "flipkart",
    "onet_titles", "onet_tools", "thucnews",
)  # fmt: skip
SORTWELL = sys.executable, "-m", "sortwell"
_REPEAT_UNDER = 4
# A child's peak memory counts what its parent held when it forked, so a small parent starts it.
_WATCHER = """import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)"""


def read(data, name, part):
    return pl.read_csv(data / name / f"{part}.csv.gz", infer_schema=False)


def timed(work, *arguments):
    start = time.perf_counter()
    result = work(*arguments)
    return time.perf_counter() - start, result


def medians(run):
    """`run` gives figures, seconds first. A quick one is run five times."""
    runs = [run()]
    runs += [run() for _ in range(4 if runs[0][0] < _REPEAT_UNDER else 0)]
    return [median(figures) for figures in zip(*runs, strict=True)]


def lowest(work):
    """Seconds. A quick job is run twice, since the first run may load code."""
    seconds = timed(work)[0]
    return min(seconds, timed(work)[0]) if seconds < _REPEAT_UNDER else seconds


def megabytes(pid, which="VmRSS"):
    return int(re.search(rf"{which}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) // 1024


def in_process(work):
    """Seconds, and the megabytes by which this process grew at its peak."""
    Path("/proc/self/clear_refs").write_text("5")
    before = megabytes("self")
    return lowest(work), megabytes("self", "VmHWM") - before


def process(*command):
    """Seconds and peak megabytes."""
    done = subprocess.run([sys.executable, "-c", _WATCHER, *map(str, command)], capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return [float(figure) for figure in done.stdout.split()]


def table(title, header, rows):
    """Print each row as soon as it is measured."""
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
