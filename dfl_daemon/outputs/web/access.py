"""Who may see the map, and who may change the site. Positions are personal data."""

import hmac
import re
import socket
from ipaddress import ip_address

import structlog
from aiohttp import web

from dfl_daemon.outputs.web.files import Access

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

log = structlog.get_logger()


class Guard:
    """Each check raises the HTTP error that says what to change."""

    def __init__(self, access: Access) -> None:
        self._view_tokens, self._edit_token = access.view_tokens, access.edit_token
        self._names = {"localhost"}
        if access.view_tokens:
            machine = socket.gethostname().lower()
            self._names |= {machine, f"{machine.partition('.')[0]}.local", *access.names}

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
        if not self._view_tokens and any(header in request.headers for header in PROXY_HEADERS):
            raise web.HTTPForbidden(text="Behind a proxy, the map needs [web] token_file.\n")

    def check_viewer(self, request: web.Request) -> None:
        if self._view_tokens and not _carries(request, *self._view_tokens):
            raise _locked("token_file")

    def check_editor(self, request: web.Request) -> None:
        """Whoever can edit can blind an alarm, so loopback is no exception."""
        if not self._edit_token:
            raise web.HTTPForbidden(text="This map only reads. To edit, run `dfl setup` on its machine.\n")
        if not _carries(request, self._edit_token):
            log.warning("editing refused", reason="no token, or a wrong one", by=request.remote)
            raise _locked("edit_token_file")

    def _is_ours(self, host: str) -> bool:
        """The port is free, since a tunnel changes it."""
        if not (match := HOST_PATTERN.fullmatch(host)):
            return False
        name = match[1] or match[2]
        try:
            return name in self._names or ip_address(name).is_loopback or bool(self._view_tokens)
        except ValueError:  # a name, and not an address
            return False


def _carries(request: web.Request, *tokens: str) -> bool:
    """Only a header carries a token. A URL would be logged, and a cookie would go to every port."""
    scheme, _, given = request.headers.get("Authorization", "").partition(" ")
    return (
        scheme.lower() == "bearer" and given.isascii() and any(hmac.compare_digest(given, t) for t in tokens)
    )


def _locked(key: str) -> web.HTTPUnauthorized:
    return web.HTTPUnauthorized(
        text=f"Send the token of [web] {key} as `Authorization: Bearer TOKEN`.\n",
        headers={"WWW-Authenticate": "Bearer"},
    )
