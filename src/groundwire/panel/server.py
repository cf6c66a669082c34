"""Serve the panel on loopback: its routes, and the turning of a request into a page's call and back."""

import asyncio
import errno
import os
import secrets
import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from urllib.parse import parse_qsl, quote

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, RedirectResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from groundwire.base.cancellation import Background
from groundwire.base.errors import GroundwireError, UsageError
from groundwire.orchestrator.project import Project
from groundwire.panel.guard import HOST, Access, Guard
from groundwire.panel.pages import adding, editing, memory, review, runs, tasks
from groundwire.panel.replies import (
    Changes,
    Done,
    File,
    Notices,
    Page,
    PageRequest,
    Pinned,
    Reply,
    View,
    failure,
    with_query,
)
from groundwire.panel.templating import STATIC, render

_SHUTDOWN_SECONDS = 2

MAX_FORM_BYTES = 4_000_000  # The largest note, percent-encoded.
"""Bytes in a form of the panel."""

_READING: dict[str, Page] = {
    "/": memory.browse,
    "/notes/{note:path}": memory.show,
    "/new": adding.form,
    "/edit/{note:path}": editing.form,
    "/review": review.queue,
    "/forgotten": review.forgotten,
    "/runs": runs.browse,
    "/runs/{run}": runs.show,
    "/runs/{run}/gates/{file:path}": runs.gate,
    "/runs/{run}/files/{file:path}": runs.artifact,
    "/tasks": tasks.browse,
    "/health": memory.health,
}
_CHANGING: dict[str, Page] = {
    "/new": adding.add,
    "/edit/{note:path}": editing.save,
    "/confirm/{note:path}": review.confirm,
    "/wrong/{note:path}": review.wrong,
    "/outdated/{note:path}": review.outdated,
    "/forget/{note:path}": review.forget,
    "/restore/{note:path}": review.restore,
    "/tasks": tasks.add,
    "/tasks/{note:path}": tasks.update,
}
_REFUSALS = {404: "There is no such page.", 405: "This address takes only a form sent from the panel."}


def serve(project: Project, port: int, announce: Callable[[str], None], *, debug: bool = False) -> None:
    """`announce` gets the address once connections are accepted. Port 0 is any free one. Returns on Ctrl-C."""
    with _listen(port) as listener, suppress(KeyboardInterrupt):
        access = Access(listener.getsockname()[1], secrets.token_urlsafe(32))
        config = uvicorn.Config(
            create_app(project, access, debug=debug),
            log_level="error" if debug else "critical",  # A request that Ctrl-C cuts off is logged with a traceback.
            access_log=False,  # The first request's line holds the token.
            lifespan="off",
            ws="none",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
        )
        announce(access.address)
        uvicorn.Server(config).run([listener])


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server((HOST, port))
    except OSError as error:
        cause = "is in use" if error.errno == errno.EADDRINUSE else f"cannot be opened: {os.strerror(error.errno or 0)}"
        raise UsageError(f"Port {port} {cause}. Choose another, or leave out --port to take a free one.") from None


def create_app(project: Project, access: Access, *, debug: bool = False) -> ASGIApp:
    """With `debug`, an unexpected error reaches the server, which prints its traceback."""
    responder = _Responder(project, access, debug)
    routes = [
        *(Route(path, responder.endpoint(page), methods=["GET"]) for path, page in _READING.items()),
        *(Route(path, responder.endpoint(page), methods=["POST"]) for path, page in _CHANGING.items()),
        Mount("/static", StaticFiles(directory=STATIC)),
    ]
    return Guard(Starlette(routes=routes, exception_handlers={HTTPException: responder.refuse}), access)


class _Responder:
    def __init__(self, project: Project, access: Access, debug: bool) -> None:
        self._access = access
        self._project = project
        self._debug = debug
        self._notices = Notices()
        self._changes = Changes()

    def endpoint(self, page: Page) -> Callable[[Request], Awaitable[Response]]:
        async def answer(request: Request) -> Response:
            form = await _read_form(request) if request.method == "POST" else {}
            query = {key: value for key, value in request.query_params.items() if key != "token"}
            # A pool's threads would make Ctrl-C wait for a long audit. The write gate is safe to cut off.
            work = Background(lambda: self._answer(page, PageRequest(request.path_params, query, form), request))
            return await asyncio.wrap_future(work.future)

        return answer

    def refuse(self, request: Request, error: Exception) -> Response:
        assert isinstance(error, HTTPException)
        message = _REFUSALS.get(error.status_code, error.detail)
        return self._respond(View("problem.html", {"message": message, "typed": {}}, error.status_code), {}, request)

    def _answer(self, page: Page, asked: PageRequest, request: Request) -> Response:
        try:
            answer = partial(self._changes.make, page) if request.method == "POST" else page
            return self._respond(answer(self._project, asked), asked.query, request)
        except Exception as error:
            if self._debug and not isinstance(error, GroundwireError):
                raise
            return self._respond(failure(error, asked.form, self._project.mask), {}, request)

    def _respond(self, reply: Reply, query: dict[str, str], request: Request) -> Response:
        match reply:
            case Done(address, notice):
                return RedirectResponse(self._access.home + with_query(address, notice=self._notices.keep(notice)), 303)
            case Pinned(version):
                again = with_query(quote(request.scope["path"]), request.query_params, version=version)
                return RedirectResponse(again, 303)
            case File(path, media_type):
                return FileResponse(path, media_type=media_type)
            case View(template, values, status):
                waiting = self._notices.take(query.get("notice", ""))
                shared = {"project_name": self._project.root.name, "notice": waiting, "query": query}
                return HTMLResponse(self._access.links_under_home(render(template, {**values, **shared})), status)


async def _read_form(request: Request) -> dict[str, str]:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_FORM_BYTES:
            raise HTTPException(413, f"A form may hold {MAX_FORM_BYTES:,} bytes. Go back, and shorten the text.")
    fields = parse_qsl(body.decode(errors="replace"), keep_blank_values=True)
    return {name: value.replace("\r\n", "\n") for name, value in fields}
