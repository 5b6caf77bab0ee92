"""Who may see the map. Positions are personal data."""

import hmac
import re
import socket
from ipaddress import ip_address

from aiohttp import web

from dfl_daemon.outputs.web.setup import Setup

HOST_PATTERN = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+?)\.?)(?::\d+)?")
PROXY_HEADERS = ("Forwarded", "X-Forwarded-For", "X-Real-IP")
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "Server": "dfl",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    """Each check raises the HTTP error that says what to change."""

    def __init__(self, setup: Setup) -> None:
        self._token = setup.token
        self._names = {"localhost"}
        if setup.token:
            machine = socket.gethostname().lower()
            self._names |= {machine, f"{machine.partition('.')[0]}.local", *setup.settings.names}

    def check_source(self, request: web.Request) -> None:
        """Keeps out other sites' pages in a viewer's browser, even if their name is pointed at us."""
        host = request.headers.get("Host", "").lower()
        if not self._is_ours(host):
            raise web.HTTPForbidden(text="This name is not the map's. Use its address, or set [web] names.\n")
        if request.headers.get("Origin", f"http://{host}").lower() not in (
            f"http://{host}",
            f"https://{host}",
        ):
            raise web.HTTPForbidden(text="Other sites may not read the map.\n")
        if not self._token and any(header in request.headers for header in PROXY_HEADERS):
            raise web.HTTPForbidden(text="Behind a proxy, the map needs [web] token_file.\n")

    def check_token(self, request: web.Request) -> None:
        """Only a header carries it. A URL would be logged, and a cookie would go to every port."""
        if not self._token:
            return
        scheme, _, given = request.headers.get("Authorization", "").partition(" ")
        if not (scheme.lower() == "bearer" and given.isascii() and hmac.compare_digest(given, self._token)):
            raise web.HTTPUnauthorized(
                text="Send the token of [web] token_file as `Authorization: Bearer TOKEN`.\n",
                headers={"WWW-Authenticate": "Bearer"},
            )

    def _is_ours(self, host: str) -> bool:
        """The port is free, since a tunnel changes it."""
        if not (match := HOST_PATTERN.fullmatch(host)):
            return False
        name = match[1] or match[2]
        try:
            return name in self._names or ip_address(name).is_loopback or bool(self._token)
        except ValueError:  # a name, and not an address
            return False
