"""The API's routes."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

from fastapi import FastAPI, Request
from fastapi.responses import FileResponse, HTMLResponse, JSONResponse, RedirectResponse, Response
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from sortwell.errors import SortwellError
from sortwell.model import explaining
from sortwell.model.model import Inputs, Model
from sortwell.recommending.similar import Index
from sortwell.report.page import render
from sortwell.reviewing.store import Changed
from sortwell.web import answers

_STATIC = Path(__file__).with_name("static")
_INLINE_BYTES, _MOST_EXPLAINED = 4_096, 100
"""A smaller request is answered sooner than a thread could be handed it."""


def _documented(example: dict[str, Any], answer: dict[str, Any]) -> dict[str, Any]:
    """These routes read their bodies themselves, which is several times quicker than a validating model."""

    def content(value: dict[str, Any]) -> dict[str, Any]:
        kinds = {list: "array", int: "integer", str: "string"}
        schema = {"type": "object", "properties": {name: {"type": kinds[type(each)]} for name, each in value.items()}}
        return {"content": {"application/json": {"schema": schema, "example": value}}}

    return {"requestBody": {"required": True, **content(example)}, "responses": {"200": content(answer)}}


def bare_app() -> FastAPI:
    """It turns the library's errors into answers. FastAPI's own docs page would load scripts from another site."""
    app = FastAPI(title="sortwell", docs_url=None, redoc_url=None)

    async def refuse(request: Request, error: Exception) -> Response:
        status = 409 if isinstance(error, Changed) else 422 if isinstance(error, SortwellError) else 503
        return JSONResponse({"detail": str(error).encode(errors="replace").decode()}, status)

    for kind in (SortwellError, OSError):
        app.add_exception_handler(kind, refuse)
    return app


def api(current: Callable[[], Model | None], index: Callable[[], Index] | None, has_page: bool) -> FastAPI:
    app = bare_app()

    def model() -> Model:
        if (found := current()) is None:
            raise HTTPException(409, "There is no model yet. Label some rows of two classes first.")
        return found

    def predicted(body: bytes) -> str:
        return answers.as_document(answers.predictions(model(), *answers.asked(answers.parsed(body))))

    rows = [{"name": "Oat milk 1 l", "price": 1.9}]

    @app.post(
        "/predict",
        openapi_extra=_documented(
            {"rows": rows, "top": 3}, {"predictions": [[{"label": "Drinks", "probability": 0.97}]]}
        ),
    )
    async def predict(request: Request) -> Response:
        """The likeliest classes of up to 10,000 rows."""
        body = await request.body()
        text = predicted(body) if len(body) < _INLINE_BYTES else await run_in_threadpool(predicted, body)
        return Response(text, media_type="application/json")

    def explained(body: bytes) -> list[dict[str, Any]]:
        given, top = answers.asked(answers.parsed(body), 8, _MOST_EXPLAINED)
        if not given:
            return []
        table = answers.table_of(used := model(), given)
        found = explaining.reasons(used, Inputs(used, table)(table.read()))
        return [vars(why) | {"for": why.side(1, top), "against": why.side(-1, top)} for why in found]

    @app.post(
        "/explain",
        openapi_extra=_documented(
            {"rows": rows, "top": 8},
            {"explanations": [{"prediction": "Drinks", "for": [{"name": "milk", "value": 1.4}]}]},
        ),
    )
    async def explain(request: Request) -> dict[str, Any]:
        """What spoke for and against the first suggestion, for up to 100 rows."""
        return {"explanations": await run_in_threadpool(explained, await request.body())}

    def matched(body: Any) -> list[dict[str, Any]]:
        if index is None:
            raise HTTPException(404, "This server has no rows to compare. Start it with a table, or with --index.")
        if not isinstance(body, dict) or isinstance(body.get("text"), str) == isinstance(body.get("key"), str | int):
            raise HTTPException(422, 'The body needs either "text" or "key".')
        (_, top), known = answers.asked(body | {"rows": []}, 5), index()
        words = str(body.get("text", body.get("key"))).encode(errors="replace").decode()
        return Index.matches(known.like_text(words, top) if "text" in body else known.like_key(words, top))

    @app.post(
        "/similar",
        openapi_extra=_documented(
            {"text": "oat milk", "top": 5}, {"matches": [{"key": "17", "score": 0.8, "shared": "oat, milk"}]}
        ),
    )
    async def similar(request: Request) -> dict[str, Any]:
        """The rows most like a "text", or like the row with a "key"."""
        return {"matches": await run_in_threadpool(matched, answers.parsed(await request.body()))}

    @app.get("/model")
    def facts() -> dict[str, Any]:
        """The model's columns, classes and held-out quality."""
        return (used := model()).to_json() | {"labels": used.labels, "fingerprint": used.fingerprint}

    @app.get("/health")
    async def health() -> dict[str, str]:
        """Whether the server answers."""
        return {"status": "ok"}

    @app.get("/docs", include_in_schema=False)
    def docs() -> Response:
        return HTMLResponse(render("api.html", paths=app.openapi()["paths"]))

    @app.get("/", include_in_schema=False)
    def page() -> Response:
        return HTMLResponse((_STATIC / "page.html").read_bytes()) if has_page else RedirectResponse("docs")

    @app.get("/page.{kind}", include_in_schema=False)
    def asset(kind: Literal["js", "css"]) -> Response:
        return FileResponse(_STATIC / f"page.{kind}", media_type="text/javascript" if kind == "js" else "text/css")

    return app
