"""Putting the routes on a socket."""

import os
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache
from typing import Any

import uvicorn
from starlette.types import ASGIApp

import sortwell
from sortwell.api.reviewing import review
from sortwell.errors import SortwellError
from sortwell.model.model import Model
from sortwell.options import ModelOptions, ReadOptions, RollOptions
from sortwell.recommending.similar import Index
from sortwell.web.app import api
from sortwell.web.guard import Guard, is_loopback
from sortwell.web.live import LiveModel
from sortwell.web.review import routes

_SHORTEST_TOKEN = 16


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=1024
        )
    except (OSError, OverflowError) as error:
        raise SortwellError(
            f"Cannot listen on {host}, port {port}: {error}. Choose another --host or --port."
        ) from None


def run(app: ASGIApp, listening: socket.socket) -> None:
    """Until SIGINT or SIGTERM, after which requests in flight are answered."""
    listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    # uvicorn raises the signal again once it has stopped, and the caller must still get to clean up.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    config = uvicorn.Config(
        app, log_level="warning", access_log=False, proxy_headers=False, ws="none", timeout_keep_alive=65
    )
    with suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listening])


def serve(
    source: str | None,
    target: str | None = None,
    *,
    model: str | None = None,
    index: str | None = None,
    host: str = "127.0.0.1",
    port: int = 8000,
    token: str | None = None,
    ready: Callable[[str], object] = lambda url: None,
    **options: Any,
) -> None:
    """The review page and the API over a source, or the API alone."""
    token = token or os.environ.get("SORTWELL_TOKEN")
    if source is None and model is None:
        raise SortwellError("Name a table to review, or a --model to serve.")
    if (token or not is_loopback(host)) and not (token and len(token) >= _SHORTEST_TOKEN and token.isascii()):
        raise SortwellError(
            f"Any address but loopback needs a token of {_SHORTEST_TOKEN} or more ASCII characters. Set SORTWELL_TOKEN."
        )
    using = {each.name: options.get(each.name) for kind in (ModelOptions, RollOptions) for each in kind.declared()}
    options = {name: value for name, value in options.items() if name not in vars(RollOptions())}
    if source is not None and RollOptions.pick(using).given():
        raise SortwellError("--bands and --level go with the API alone. A review is of the table's own classes.")
    with ExitStack() as stack:
        listening = stack.enter_context(listen(host, port))
        live = LiveModel(model, using) if model else None
        desk = (
            None
            if source is None
            else stack.enter_context(review(source, target, live.model if live else None, **options))
        )

        def current() -> Model | None:
            return live.model if live else desk.lesson.model if desk else None

        @cache
        def rows() -> Index:
            if index or not desk:
                return sortwell.similar(index=index, text="").index
            store = desk.store
            return sortwell.similar(store.frame[store.inputs], text="", decimal=ReadOptions.pick(options).decimal).index

        app = api(current, rows if index or desk else None, has_page=desk is not None)
        if index:
            rows()
        if desk:
            app.include_router(routes(desk))
            for row in desk.lesson.order[:1].tolist():  # Compiles what the first request would wait for.
                desk.card(row)
        url = f"http://{f'[{host}]' if ':' in host else host}:{listening.getsockname()[1]}/"
        print(f"Serving at {url} until you press Ctrl-C.", file=sys.stderr, flush=True)
        if desk and (out := getattr(desk.store, "out", None)):
            print(f"Decisions go to {out}.", file=sys.stderr, flush=True)
        ready(url)
        run(Guard(app, token), listening)
