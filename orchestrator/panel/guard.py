"""Who may use the panel: a browser on this machine that was given the token, and only from the panel's own pages."""

from dataclasses import dataclass
from secrets import compare_digest

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

HOST = "127.0.0.1"

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    # With no-referrer, a browser would send our own forms with `Origin: null`.
    "Referrer-Policy": "same-origin",
    # no-store would also make a browser forget what was typed into a form when the person goes back to it.
    "Cache-Control": "private, no-cache",
}


@dataclass(frozen=True)
class Door:
    port: int
    token: str

    @property
    def address(self) -> str:
        return f"http://{HOST}:{self.port}/?token={self.token}"

    @property
    def cookie(self) -> str:
        """Cookies know no ports, so two panels would otherwise sign each other out."""
        return f"groundwire-{self.port}"

    def opens_with(self, offered: str) -> bool:
        return compare_digest(offered.encode(errors="replace"), self.token.encode())

    def refusal(self, host: str, origin: str | None, tokens: tuple[str, ...]) -> str:
        """Why a request is turned away, or nothing. Only a browser sends an origin, and it does with every form."""
        suffix = "" if self.port == 80 else f":{self.port}"
        if host.lower() not in (f"{HOST}{suffix}", f"localhost{suffix}"):
            return f"The panel answers only at {HOST}{suffix}. If you forward its port, keep the number."
        if origin not in (None, f"http://{host.lower()}"):
            return "The panel takes requests only from its own pages."
        if not any(map(self.opens_with, tokens)):
            return "Open the address that `groundwire ui` printed. Its token is new each time the panel starts."
        return ""


class Guard:
    """Stands before every route, the static files too."""

    def __init__(self, app: ASGIApp, door: Door) -> None:
        self._app = app
        self._door = door

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        door, request = self._door, HTTPConnection(scope)
        offered = request.query_params.get("token", "")
        tokens = (offered, request.cookies.get(door.cookie, ""))
        refusal = door.refusal(request.headers.get("host", ""), request.headers.get("origin"), tokens)

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                if not refusal and door.opens_with(offered):
                    headers.append("Set-Cookie", f"{door.cookie}={door.token}; Path=/; HttpOnly; SameSite=Strict")
            await send(message)

        app = PlainTextResponse(f"Forbidden. {refusal}\n", 403) if refusal else self._app
        await app(scope, receive, send_guarded)
