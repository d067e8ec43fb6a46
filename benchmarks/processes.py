"""Whole processes, from start to exit, and their peak memory."""

import sys
import tempfile
from functools import partial
from pathlib import Path

import made_up
import numpy as np
from measuring import SORTWELL, medians, process, read, table, timed

import sortwell

_LEAST_ROWS = 20_000


def run(data, sets, peers):
    def rows(folder):
        for name in sets:
            if len(train := read(data, name, "train")) < _LEAST_ROWS:
                continue
            path = data / name / "train.csv.gz"
            ours = *SORTWELL, "train", path, "--target", train.columns[-1], "--effort=fast", "--out", folder / "model"
            theirs = [(sys.executable, Path(__file__).with_name("peers.py"), peer, path) for peer in peers]
            too_large = [peer == "scikit-learn" and train[:, -1].n_unique() > 2_000 for peer in peers]
            cells = [
                "–" if skip else f"{medians(partial(process, *c))[0]:.1f}"
                for c, skip in zip([ours, *theirs], [False, *too_large], strict=True)
            ]
            yield [name, *cells]

    with tempfile.TemporaryDirectory() as folder:
        table("Seconds for a whole process", ["Set", "`train --effort fast`", *peers], rows(Path(folder)))
    table("Small jobs", ["Job", "Milliseconds"], _small_jobs(data, sets))


def _small_jobs(data, sets):
    yield "`sortwell --help`", f"{1000 * medians(partial(process, *SORTWELL, '--help'))[0]:.0f}"
    for name in sorted({"banking77", "bigbasket", "onet_tools"} & set(sets)):
        train = read(data, name, "train")
        model = sortwell.train(train, train.columns[-1])
        seconds = [timed(model.predict, row)[0] for row in read(data, name, "test")[:1000, :-1].to_dicts()]
        yield f"`model.predict`, one row of {name}", f"{1000 * np.median(seconds):.2f}"


def run_at_scale(_data, _sets, _peers):
    def rows(folder):
        labelled, model = folder / "labelled.csv", folder / "model"
        made_up.texts(1_000_000, 1).write_csv(labelled)
        jobs = [("`train --effort fast`", 1, ["train", labelled, "--target=kind", "--effort=fast", "--out", model])]
        for millions in (1, 5):
            with (new := folder / f"new{millions}.csv").open("wb") as file:
                for part in range(millions):
                    made_up.texts(1_000_000, 2 + part).with_columns(kind=None).write_csv(file, include_header=not part)
            out = "--out", folder / "out.csv", "--overwrite"
            jobs.append(("`predict`", millions, ["predict", model, new, *out]))
            jobs.append(("`fill --model`", millions, ["fill", new, "--model", model, *out]))
        for title, millions, arguments in jobs:
            seconds, megabytes = process(*SORTWELL, *arguments)
            yield title, f"{millions},000,000", f"{seconds:.1f}", f"{megabytes:,.0f}"

    with tempfile.TemporaryDirectory() as folder:
        table("Generated rows in 1,000 classes", ["Job", "Rows", "Seconds", "Peak MB"], rows(Path(folder)))
