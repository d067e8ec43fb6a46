"""The commands that put a model in front of people and other systems."""

from typing import Any

import click

from sortwell.cli import arguments as takes
from sortwell.cli.frame import Shown, command, flags, main
from sortwell.cli.summaries import wrote
from sortwell.options import FillOptions, LabelOptions, ReadOptions, RollOptions, Settings


@command("serve products.xlsx --target category --out reviewed.xlsx\n  sortwell serve --model products.sortwell")
@click.argument("source", required=False)
@takes.target("The column to review.")
@click.option("--model", metavar="MODEL", help="The model to answer with. A new file there is swapped in.")
@takes.out("For a file: the table to write; NAME.reviewed.EXT unless given.", required=False)
@click.option("--add", is_flag=True, help="Start the target as a new column of the file.")
@click.option("--index", metavar="FILE", help="An index from `similar`, for /similar.")
@click.option("--host", default="127.0.0.1", show_default=True, help="Any address but loopback needs SORTWELL_TOKEN.")
@click.option("--port", default=8000, show_default=True, help="0 takes a free one.")
@takes.overwrite
@flags(FillOptions, only=["precision"])
@flags(ReadOptions, Settings, RollOptions, effort="fast")
def serve(source: str | None, **options: Any) -> Shown:
    """Open the review page over a table, or serve a model's API."""
    from sortwell.web import server

    server.serve(source, **options)
    return Shown({"stopped": True}, ["Stopped."])


@main.group()
def export() -> None:
    """Write a model for XGBoost, MLflow or SageMaker."""


@command("export libsvm products.sortwell products.csv --out train.libsvm --validation validation.libsvm", export)
@takes.model
@takes.source
@takes.out("The file to write. Maps and settings go beside it.")
@click.option("--validation", metavar="FILE", help="Write a --holdout share of the rows here instead.")
@click.option("--unlabelled", is_flag=True, help="Write the rows that have no label, to be scored.")
@takes.overwrite
@flags(Settings, only=["holdout"])
@flags(ReadOptions, LabelOptions)
def libsvm(model: str, source: str, **options: Any) -> Shown:
    """Write rows as the model's features, for SageMaker's built-in XGBoost."""
    from sortwell.api.exporting import export_libsvm

    done = export_libsvm(model, source, **options)
    counts = f"{done.rows:,} {'' if done.labelled else 'un'}labelled rows, {done.validation_rows:,} for validation"
    return Shown(done.to_json(), [f"{counts}, and {done.left_out:,} left out.", *wrote(*done.files)])


def _folder(kind: str, model: str, out: str) -> Shown:
    from sortwell.api.exporting import export_folder

    done = export_folder(kind, model, out)
    return Shown(done.to_json(), [f"Wrote {', '.join(done.files)} to {done.out}."])


@command("export mlflow products.sortwell --out products-mlflow", export)
@takes.model
@takes.out("A new folder.", "FOLDER")
def mlflow(model: str, out: str) -> Shown:
    """Write an MLflow pyfunc model, with no pickle."""
    return _folder("mlflow", model, out)


@command("export sagemaker products.sortwell --out products-sagemaker", export)
@takes.model
@takes.out("A new folder.", "FOLDER")
def sagemaker(model: str, out: str) -> Shown:
    """Write a Dockerfile, model.tar.gz and a launch script."""
    return _folder("sagemaker", model, out)
