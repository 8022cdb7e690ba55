"""Who may ask, and how much they may send. Every request passes here first."""

import asyncio
import ipaddress
import re
import secrets
import socket
import time
from dataclasses import dataclass, field

from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from uvicorn.protocols.http.h11_impl import H11Protocol

from cutline.errors import CutlineError
from cutline.server.refusals import Refusal, refuse

_HEADERS_S = 10  # for all of them
_SILENCE_S = 30  # in the middle of a body
_SLOWEST_BYTES_PER_S = 1024  # on average, after the first `_SILENCE_S`
_BODIES_HELD = 8  # of the largest size, at once
_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::\d+)?")
_PUBLIC = re.compile(r"/|/docs|/openapi\.json|/health|/page/[\w./-]+")  # no user's data
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def is_loopback(host: str) -> bool:
    address = _address(host)
    return address.is_loopback if address else host == "localhost"


@dataclass(frozen=True)
class Access:
    host: str = "127.0.0.1"  # where the server listens
    token: str | None = field(default=None, repr=False)
    names: tuple[str, ...] = ()  # further names that clients know the server by
    max_body_bytes: int = 64 * 1024**2

    def __post_init__(self) -> None:
        outside = [host for host in (self.host, *self.names) if not is_loopback(host)]
        if outside and self.token is None:
            raise CutlineError(
                f"other machines could reach the server as {outside[0] or 'any address'}, so it "
                "needs a token; set CUTLINE_TOKEN to a secret of 16 characters or more"
            )
        if self.token is not None and not re.fullmatch(r"[!-~]{16,}", self.token):
            raise CutlineError("the token must be 16 or more ASCII characters, with no spaces")

    def answers_to(self, host_header: str) -> bool:
        """Another site can point its own name at this address, but cannot send one of ours."""
        if not (match := _HOST.fullmatch(host_header.lower())):
            return False
        name = match[1] or match[2]
        if is_loopback(name) or name in map(str.lower, (self.host, *self.names)):
            return True
        is_ours = bool(_address(name)) or name == socket.gethostname().lower()
        return is_ours and not is_loopback(self.host)


class HeaderDeadline(H11Protocol):
    """Closes a connection that stalls where `Guard` cannot see it: before or after a request."""

    _timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._start_timer()

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        if self.cycle and not self.cycle.response_complete:
            self._stop_timer()
        else:
            self._start_timer()

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._stop_timer()

    def _start_timer(self) -> None:
        """One that is running stays, so that a byte now and then buys no time."""
        self._timer = self._timer or self.loop.call_later(_HEADERS_S, self.transport.close)

    def _stop_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = None


class Guard:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access
        self._session = secrets.token_urlsafe()  # an <img> can send a cookie, but no token
        self._held_bytes = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        request, body, app = Request(scope, receive), bytearray(), self._app
        try:
            try:
                self._check_sender(request)
                await self._read(request, body)
                if (request.method, scope["path"]) == ("POST", "/api/session"):
                    app = self._sign_in(request)
            except Refusal as refusal:
                app = refuse(scope["path"], refusal.status, str(refusal))
            except ClientDisconnect:
                return None
            if body[:64].lstrip().startswith(b"{"):  # Ollama's own examples send JSON as a form
                MutableHeaders(scope=scope)["content-type"] = "application/json"
            unread = [{"type": "http.request", "body": bytes(body)}]
            return await app(scope, replay, send_with_headers)
        finally:
            self._held_bytes -= len(body)

    def _check_sender(self, request: Request) -> None:
        headers, token = request.headers, self._access.token
        if not self._access.answers_to(host := headers.get("host", "")):
            raise Refusal(403, "the server does not answer to this name; see --allow-host")
        is_public = request.method in ("GET", "HEAD") and _PUBLIC.fullmatch(request.scope["path"])
        origin = headers.get("origin")
        if origin not in (None, f"http://{host}", f"https://{host}") or not (
            is_public or headers.get("sec-fetch-site") in (None, "none", "same-origin")
        ):
            raise Refusal(403, "requests from other web sites are refused")
        if token and not is_public:
            scheme, _, offered = headers.get("authorization", "").partition(" ")
            has_token = scheme.lower() == "bearer" and _same(offered, token)
            if not (has_token or _same(request.cookies.get(_cookie(request), ""), self._session)):
                raise Refusal(401, "send the server's token as: Authorization: Bearer TOKEN")

    async def _read(self, request: Request, body: bytearray) -> None:
        limit = self._access.max_body_bytes
        too_large = f"the request is over the limit of {limit / 1024**2:.3g} MiB"
        if int(request.headers.get("content-length", 0)) > limit:
            raise Refusal(413, too_large)
        chunks, started = request.stream(), time.monotonic()
        try:
            while chunk := await asyncio.wait_for(anext(chunks), _SILENCE_S):
                body += chunk
                self._held_bytes += len(chunk)
                if time.monotonic() - started > _SILENCE_S + len(body) / _SLOWEST_BYTES_PER_S:
                    raise Refusal(408, "the request is arriving too slowly")
                if len(body) > limit:
                    raise Refusal(413, too_large)
                if self._held_bytes > _BODIES_HELD * limit:
                    raise Refusal(429, "the server holds too many large requests; try again")
        except TimeoutError:
            raise Refusal(408, f"nothing was sent for {_SILENCE_S} seconds") from None

    def _sign_in(self, request: Request) -> Response:
        response = Response(status_code=204)
        response.set_cookie(_cookie(request), self._session, httponly=True, samesite="strict")
        return response


def _cookie(request: Request) -> str:
    """Servers on one machine share a browser's cookies."""
    return f"cutline-{request.scope['server'][1]}"


def _same(offered: str, secret: str) -> bool:
    return secrets.compare_digest(offered.encode(), secret.encode())
