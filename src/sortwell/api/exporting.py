"""Exporting a model."""

import json
import os
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from sortwell import storage
from sortwell.api.models import load
from sortwell.api.outputs import Out, check_out, refuse_twins, write_table
from sortwell.api.sources import open_labelled
from sortwell.errors import SortwellError
from sortwell.export import libsvm, pyfunc, sagemaker
from sortwell.features.columns import identities
from sortwell.features.views import Batch
from sortwell.model.examples import Target
from sortwell.model.grouped import Grouped
from sortwell.model.model import Inputs, Model
from sortwell.options import LabelOptions, ReadOptions, Settings, refuse_unknown
from sortwell.result import Result
from sortwell.tables.strict import Rows


@dataclass
class Exported(Result):
    out: str
    files: list[str]
    rows: int | None = None
    validation_rows: int | None = None
    labelled: bool | None = None
    left_out: int | None = None
    """Rows of the other kind, or of a class that the model lacks."""


def export_folder(kind: str, model: Model | storage.Address, out: storage.Address) -> Exported:
    """For "mlflow" or "sagemaker"."""
    if "://" in str(out):
        raise SortwellError("--out must be a folder on this machine.")
    {"mlflow": pyfunc, "sagemaker": sagemaker}[kind].write(load(model), Path(out))
    return Exported(os.fspath(out), sorted(each.name for each in Path(out).iterdir()))


def export_libsvm(
    model: Model | storage.Address,
    source: Any,
    out: storage.Address,
    *,
    validation: Out = None,
    unlabelled: bool = False,
    overwrite: bool = False,
    **options: Any,
) -> Exported:
    """The labelled rows, of which a `holdout` share goes to `validation`; or those with no label, all as class 0."""
    split = Settings(holdout=options.pop("holdout", None))
    refuse_unknown(options, ReadOptions, LabelOptions)
    names = [f"{out}.labels.csv", f"{out}.features.csv", f"{out}.settings.json"]
    files = [os.fspath(each) for each in (out, validation) if each is not None]
    refuse_twins({"--out": out, "--validation": validation})
    for at, name in enumerate(files + names):
        check_out(name, "--out", [model, source, *(files + names)[:at]], overwrite, lambda old: False)
    loaded = load(model)
    if isinstance(loaded, Grouped):
        raise SortwellError(
            "Each group of this model has features of its own. Export one that was trained without --by."
        )
    table = open_labelled(source, ReadOptions.pick(options), loaded.target)
    inputs = Inputs(loaded, table)
    labelling = loaded.label_options(LabelOptions.pick(options))

    def labels_of(rows: Rows) -> Target:
        return Target.of(rows.frame, rows.named(loaded.target) or loaded.target, labelling, known=loaded.labels)

    unlabelled = unlabelled or not any(labels_of(Rows(table, batch)).labelled.any() for batch in table.batches())
    if unlabelled and validation is not None:
        raise SortwellError("--validation needs labelled rows.")
    counts = np.zeros(3, int)
    with ExitStack() as stack:
        streams = [stack.enter_context(storage.writing(name)) for name in files]
        for frame in table.batches():
            found = labels_of(rows := Rows(table, frame))
            labels = np.zeros(frame.height, int) if unlabelled else loaded.known.number(found.cells)
            wanted = (found.empty if unlabelled else found.labelled).to_numpy() & (labels >= 0)
            weight = None if unlabelled else rows.named(loaded.settings["weight"] or "")
            weights = np.nan_to_num(rows.numbers(weight), nan=1) if weight else None
            batch = Batch.of(loaded.columns, inputs(frame))
            # Equal rows fall on one side.
            held = (identities(batch.parts) / 2.0**64 < split.holdout) & (validation is not None)
            matrix = libsvm.features(loaded, batch)
            for at, (stream, side) in enumerate(zip(streams, (wanted & ~held, wanted & held), strict=False)):
                own = None if weights is None or at else weights[side]
                stream.write(libsvm.lines(matrix.take(np.flatnonzero(side)), labels[side], own).encode())
                counts[at] += side.sum()
            counts[2] += (~wanted).sum()
        if not counts[: len(files)].all():
            what = "unlabelled rows" if unlabelled else "labelled rows of the model's classes"
            raise SortwellError(f"{table.name} has {counts[:2].sum()} {what}, which would leave a file empty.")
    write_table(pl.DataFrame({"label": loaded.labels}).with_row_index("index"), names[0])
    write_table(libsvm.feature_map(loaded), names[1])
    with storage.writing(names[2]) as file:
        file.write(json.dumps(libsvm.settings(loaded), indent=1).encode())
    written, held_out, left_out = counts.tolist()
    return Exported(files[0], files + names, written, held_out, not unlabelled, left_out)
