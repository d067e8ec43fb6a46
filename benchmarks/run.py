"""Runs sortwell beside its peers, and prints Markdown tables. docs/benchmarks.md describes the data folder."""

import argparse
from functools import partial
from pathlib import Path

import classifying
import databases
import designing
import filling
import improving
import interfaces
import processes
import recommending
import serving
import sweep
from measuring import TEXT_SETS
from peers import PEERS

SUITES = {
    "classify": classifying.run,
    "best": improving.run_best,
    "tables": improving.run,
    "fill": filling.run,
    "serve": serving.run,
    "recommend": recommending.run,
    "spark": recommending.run_on_spark,
    "classes": designing.run,
    "similar": designing.run_similar,
    "process": processes.run,
    "sizes": sweep.run,
    "shapes": sweep.run_on_shapes,
    "interfaces": interfaces.run,
    "scale": processes.run_at_scale,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder of sets, each with train.csv.gz and test.csv.gz")
    parser.add_argument("--suites", nargs="+", choices=[*SUITES, "sql"], default=list(SUITES))
    parser.add_argument("--sets", nargs="+", help="unless given, the nine text sets, or else all that the folder has")
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=list(PEERS))
    parser.add_argument("--postgres", metavar="URL", help="a scratch database, as a login that may run CHECKPOINT")
    asked = parser.parse_args()
    present = sorted(path.parent.name for path in asked.data.glob("*/test.csv.gz"))
    sets = asked.sets or [name for name in TEXT_SETS if name in present] or present
    if not sets or set(sets) - set(present):
        parser.error(f"{asked.data} has these sets: {', '.join(present) or 'none'}")
    if "sql" in asked.suites and not asked.postgres:
        parser.error("the sql suite needs --postgres")
    suites = SUITES | {
        name: partial(run, url=asked.postgres) for name, run in (("sql", databases.run), ("interfaces", interfaces.run))
    }
    for suite in asked.suites:
        suites[suite](asked.data, sets, asked.peers)
