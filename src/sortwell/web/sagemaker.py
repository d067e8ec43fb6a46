"""The entry point of a SageMaker container: `python -m sortwell.web.sagemaker train` or `serve`."""

import csv
import io
import json
import os
import sys
from pathlib import Path
from typing import Any

import polars as pl
from fastapi import FastAPI, Request, Response
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

import sortwell
from sortwell.errors import SortwellError
from sortwell.export.sagemaker import MODEL_FILE
from sortwell.model.model import Model
from sortwell.options import ReadOptions
from sortwell.tables import as_text
from sortwell.web import answers
from sortwell.web.app import bare_app
from sortwell.web.guard import Guard
from sortwell.web.live import LiveModel
from sortwell.web.server import listen, run

_JSON, _LINES, _CSV = "application/json", "application/jsonlines", "text/csv"
_ALIASES = {"application/jsonl": _LINES, "application/x-ndjson": _LINES}
_BATCH = {"MaxConcurrentTransforms": 1, "BatchStrategy": "MULTI_RECORD", "MaxPayloadInMB": 6}
_MOST_ROWS = 1_000_000
"""A batch transform fills a request by its size in bytes alone."""


def _option(text: str) -> Any:
    """Every hyperparameter is a string, which SageMaker's own SDK writes as JSON."""
    return json.loads(text) if text[:1] in ('"', "[", "{") else text


def _channel(folder: Path, reading: dict[str, Any]) -> Any:
    files = sorted(path for path in folder.rglob("*") if path.is_file() and path.name[0] not in "._")
    if len(files) == 1:
        return files[0]
    if not files:
        raise SortwellError(f"The channel {folder.name!r} holds no file. Use the File or FastFile input mode.")
    return pl.concat(
        (pl.DataFrame(list(map(as_text, sortwell.read(each, **reading)))) for each in files), how="diagonal"
    )


def train(root: Path) -> None:
    given = json.loads(path.read_text()) if (path := root / "input/config/hyperparameters.json").exists() else {}
    options = {
        name.replace("-", "_"): _option(text)
        for name, text in given.items()
        if not name.startswith(("sagemaker_", "_"))
    }
    if not (target := options.pop("target", None)):
        raise SortwellError("Name the column to learn in the hyperparameter `target`.")
    reading = {name: options[name] for name in vars(ReadOptions()) if name in options}
    channels = {each.name: each for each in sorted(root.glob("input/data/*")) if each.is_dir()}
    validation = channels.pop("validation", None)
    if (folder := channels.get("train") or channels.get("training") or (*channels.values(), None)[0]) is None:
        raise SortwellError("There is no channel `train`.")
    for each in ("model", "output/data"):
        (root / each).mkdir(parents=True, exist_ok=True)
    files = {"out": root / "model" / MODEL_FILE, "report": root / "output/data/report.html"}
    model = sortwell.train(_channel(folder, reading), target, **files, **options)  # type: ignore[arg-type]
    figures = {"top1": model.top1, "top3": model.top3}
    if validation:
        exam = sortwell.evaluate(model, _channel(validation, reading), **reading)
        figures |= {"validation_top1": exam.top1, "validation_top3": exam.top3}
    (root / "output/data/metrics.json").write_text(json.dumps(model.to_json() | figures))
    print("".join(f"{name}={value:.4f}; " for name, value in figures.items()))


def _invoked(model: Model, body: bytes, given: str, wanted: str) -> str:
    """Line formats get exactly one line for each of theirs."""
    top, header = 3, []
    if given == _JSON:
        rows, top = answers.asked(answers.parsed(body), most=_MOST_ROWS)
    elif given == _LINES:
        rows, _ = answers.asked(
            {"rows": [answers.parsed(line) for line in body.splitlines() if line.strip()]}, most=_MOST_ROWS
        )
    else:
        try:
            header, *records = [each for each in csv.reader(io.StringIO(body.decode("utf-8-sig"))) if each] or [[]]
            rows = [dict(zip(header, record, strict=True)) for record in records]
        except (ValueError, csv.Error) as error:
            raise HTTPException(400, f"The body is not UTF-8 CSV with rows as long as its header: {error}") from None
        if not {name.casefold() for name in model.kinds} <= {name.strip().casefold() for name in header}:
            words = f"The first line must name the columns {', '.join(model.kinds)}."
            raise HTTPException(422, f"{words} A split CSV has it only once, so split JSON Lines instead.")
    lists = answers.predictions(model, rows, top)
    if wanted == _JSON:
        return answers.as_document(lists)
    if wanted == _LINES:
        return "".join(f'{{"predictions":{each}}}\n' for each in lists)
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    places = range(1, min(top, model.classes) + 1)
    writer.writerows([[f"{what}_{place}" for place in places for what in ("prediction", "probability")]] * bool(header))
    writer.writerows([value for pair in json.loads(each) for value in pair.values()] for each in lists)
    return text.getvalue()


def _format(header: str) -> str:
    kind = header.partition(";")[0].strip().lower()
    return _ALIASES.get(kind, kind)


def container_app(live: LiveModel) -> FastAPI:
    app, formats = bare_app(), (_JSON, _LINES, _CSV)

    @app.api_route("/ping", methods=["GET", "POST"])
    async def ping() -> Response:
        return Response()

    @app.get("/execution-parameters")
    async def parameters() -> dict[str, Any]:
        return _BATCH

    @app.post("/invocations")
    async def invocations(request: Request) -> Response:
        given = _format(request.headers.get("content-type", _JSON))
        accepted = [_format(each) for each in (request.headers.get("accept") or "*/*").split(",")]
        wanted = next((given if each == "*/*" else each for each in accepted if each in (*formats, "*/*")), None)
        if given not in formats or wanted is None:
            raise HTTPException(415 if given not in formats else 406, f"The formats are {', '.join(formats)}.")
        return Response(
            await run_in_threadpool(_invoked, live.model, await request.body(), given, wanted), media_type=wanted
        )

    return app


def main(job: str) -> int:
    root = Path(os.environ.get("SORTWELL_ML_ROOT", "/opt/ml"))
    try:
        if job == "train":
            train(root)
        elif job == "serve":
            live = LiveModel(str(root / "model" / MODEL_FILE), {})
            address = os.environ.get("SORTWELL_ML_HOST", "0.0.0.0"), int(os.environ.get("SAGEMAKER_BIND_TO_PORT", 8080))
            run(Guard(container_app(live), None, trusting=True), listen(*address))  # AWS authenticates the callers.
        else:
            raise SortwellError(f"The argument must be train or serve, not {job!r}.")
    except Exception as error:
        if job == "train":
            (root / "output").mkdir(parents=True, exist_ok=True)
            (root / "output/failure").write_text(str(error) or type(error).__name__, "utf-8", "replace")
        if not isinstance(error, SortwellError):
            raise
        print(f"Error: {error}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main("".join(sys.argv[1:2])))
