"""Keeping other sites' pages from using the server through a visitor's browser."""

import ipaddress
from collections.abc import Collection
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send


@dataclass(frozen=True)
class Access:
    """Who may ask. `hosts` and `origins` are those allowed beside the server's own."""

    token: str | None = None
    on_loopback: bool = True
    hosts: Collection[str] = ()
    origins: Collection[str] = ()

    def refusal(self, host: str, origin: str | None) -> str | None:
        # A page reaches loopback as its own origin by pointing its domain there, and then names that domain.
        name, allowed = _host_name(f"//{host}"), [_host_name(f"//{each}") for each in self.hosts]
        if self.on_loopback and host and not (is_loopback(name) or name in allowed):
            return "this server does not answer under that host name; start it with --allow-host NAME"
        if origin is None or origin.lower() in self.origins or origin.lower().partition("://")[2] == host.lower():
            return None
        return "this server does not answer pages of another origin; start it with --allow-origin ORIGIN"


def is_loopback(name: str) -> bool:
    try:
        return ipaddress.ip_address(name).is_loopback
    except ValueError:
        return name == "localhost"


def _host_name(address: str) -> str:
    try:
        return urlsplit(address).hostname or ""
    except ValueError:
        return ""


class OriginGuard:
    """Middleware that refuses foreign hosts and origins, before a body is read."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app = app
        self._access = access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            headers = Headers(scope=scope)
            if refusal := self._access.refusal(headers.get("host", ""), headers.get("origin")):
                await JSONResponse({"error": refusal}, 403)(scope, receive, send)
                return
        await self._app(scope, receive, send)
