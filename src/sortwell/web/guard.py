"""What every request must pass before a route sees it."""

import hmac
import ipaddress
from typing import Any
from urllib.parse import urlsplit

from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

MOST_BYTES = 8 * 2**20
"""Kept here, since the refusal by FastAPI's `max_body_size` does not name the limit."""
_OPEN = "/", "/page.js", "/page.css", "/docs", "/openapi.json", "/health"
"""These hold no data, and need no token."""
_HEADERS = [
    (b"content-security-policy", b"default-src 'self'; img-src data:; frame-ancestors 'none'"),
    (b"x-content-type-options", b"nosniff"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"cache-control", b"no-store"),
]


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


class Guard:
    """Without a token, only this machine's own names are served, which a page on another site cannot borrow."""

    def __init__(self, app: ASGIApp, token: str | None, trusting: bool = False) -> None:
        self._app = app
        self._expected = token and f"Bearer {token}".encode()
        self._trusting = trusting

    def _refusal(self, path: str, headers: dict[bytes, bytes]) -> tuple[int, str] | None:
        host, origin = (headers.get(name, b"").decode("latin-1") for name in (b"host", b"origin"))
        try:
            is_local = is_loopback(urlsplit(f"//{host}").hostname)
            is_own = not origin or urlsplit(origin).netloc == host
        except ValueError:
            return 400, "The Host or Origin header is malformed."
        if not (self._expected or is_local):
            return 403, "The Host header must name this machine's loopback address."
        if not is_own or (headers.get(b"sec-fetch-site") in (b"cross-site", b"same-site") and path not in _OPEN):
            return 403, "Requests from another site's page are refused."
        if (
            self._expected
            and path not in _OPEN
            and not hmac.compare_digest(headers.get(b"authorization", b""), self._expected)
        ):
            return 401, "Send the server's token as `Authorization: Bearer TOKEN`."
        return None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        headers, received = dict(scope["headers"]), 0
        too_large = 413, f"The body is larger than {MOST_BYTES:,} bytes. Send fewer rows at a time."
        refusal = None if self._trusting else self._refusal(scope["path"], headers)
        if refusal := refusal or (too_large if int(headers.get(b"content-length", 0)) > MOST_BYTES else None):
            return await JSONResponse({"detail": refusal[1]}, refusal[0])(scope, receive, send)

        async def counted() -> Any:
            nonlocal received
            message = await receive()
            if (received := received + len(message.get("body", b""))) > MOST_BYTES:
                raise HTTPException(*too_large)
            return message

        async def headed(message: Any) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        return await self._app(scope, counted, headed)
