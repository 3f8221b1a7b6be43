"""The review page, served on loopback. It saves each decision as it is made, and asks the real gate."""

import secrets
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import uvicorn
from pydantic import BaseModel, Field, ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Route, Router
from starlette.types import ASGIApp, Receive, Scope, Send

from regress_pipeline.comparison.inputs import Inputs
from regress_pipeline.comparison.latest import LastRun, last_run
from regress_pipeline.comparison.rulings import read_rulings
from regress_pipeline.comparison.run import Run
from regress_pipeline.comparison.stages import decide_on_stored
from regress_pipeline.errors import RegressError, describe
from regress_pipeline.model.diff import Diff
from regress_pipeline.model.rulings import RulingKind
from regress_pipeline.report import html
from regress_pipeline.report.escaping import visible
from regress_pipeline.storage.attachments import MEDIA_TYPES, SCHEME, kind_of
from regress_pipeline.storage.files import unwritable
from regress_pipeline.workflows.review import SheetRow, record_rulings

_HOST = "127.0.0.1"
_LARGEST_REQUEST = 16_000_000
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class _Answer(BaseModel):
    case: str
    key: str = Field(min_length=1)


class Decision(BaseModel):
    """One ruling, on a case or a group. It names the answers that were shown, whatever has run since."""

    id: str
    ruling: RulingKind
    answers: list[_Answer] = Field(min_length=1)
    reason: str = ""
    right_answer: str = ""


class ReviewSession:
    """What the page can ask for. The files hold every ruling; this only remembers what it may undo."""

    def __init__(self, run: LastRun) -> None:
        self._run = run
        self._made: dict[str, tuple[Decision, Path]] = {}
        self._saving, self._deciding = threading.Lock(), threading.Lock()

    def page(self, _: Request) -> Response:
        with suppress(RegressError):  # A newer run is under way, or broke. The last whole one stands in.
            self._run = last_run(self._run.project, self._run.partition)
        diff = self._run.diff
        with suppress(RegressError):
            diff = self._decided()
        return HTMLResponse(html.render(diff, served=True))

    def attachment(self, request: Request) -> Response:
        url = SCHEME + request.path_params["name"]
        if not (kind := kind_of(url)):
            raise RegressError("That is no attachment.")
        return Response(
            self._run.project.attachments.read(url), media_type=MEDIA_TYPES.get(kind, "text/plain")
        )

    def state(self, _: Request) -> Response:
        with self._saving:
            recorded = {
                answer: {"ruling": r.ruling, "by": visible(r.author), "reason": visible(r.reason or "")}
                for answer, r in read_rulings(self._run.project.data).by_answer.items()
            }
            decisions = [decision.model_dump() for decision, _ in self._made.values()]
        return JSONResponse({"recorded": recorded, "decisions": decisions})

    async def save(self, request: Request) -> Response:
        await run_in_threadpool(self._save, Decision.model_validate_json(await request.body()))
        return JSONResponse(None)

    def _save(self, decision: Decision) -> None:
        said = {"reason": decision.reason, "right_answer": decision.right_answer}
        rows = [
            SheetRow("", each.case, decision.ruling, answer=each.key, **said) for each in decision.answers
        ]
        with self._saving:
            if decision.id not in self._made and (path := record_rulings(self._run, rows).path):
                self._made[decision.id] = decision, path

    def undo(self, request: Request) -> Response:
        decision = request.path_params["id"]
        with self._saving:
            if decision not in self._made:
                raise RegressError("That decision can no longer be undone. Rule on its cases again.")
            _, path = self._made[decision]
            try:
                path.unlink(missing_ok=True)
            except OSError as error:
                raise unwritable(path, error) from None
            del self._made[decision]
        return JSONResponse(None)

    def verdict(self, _: Request) -> Response:
        """With the parts of the page that follow from it, and the run that it is of."""
        diff = self._decided()
        parts = html.decided_parts(diff)
        return JSONResponse({"verdict": diff.verdict, "run": diff.run and diff.run.id, "parts": parts})

    def _decided(self) -> Diff:
        """The last run under today's rulings and policy. It needs no model's settings, and writes nothing."""
        project, partition = self._run.project, self._run.partition
        with self._deciding, Run(Inputs(project.root, partition.dataset, partition.model)) as run:
            last, inputs = last_run(run.inputs.project, partition), run.inputs
            _ = inputs.rulings
            is_ruled_alike = (
                last.diff.run and last.diff.run.inputs.get("rulings") == inputs.hashes()["rulings"]
            )
            if is_ruled_alike and last.is_under_policy():
                return last.diff
            diff = decide_on_stored(run, last.diff.notes)
            return inputs.screen.by_case(diff)[0].model_copy(update={"run": last.diff.run})


def serve(run: LastRun, port: int, announce: Callable[[str], None]) -> None:
    """Until it is interrupted. `announce` is given the page's address, which holds its token."""
    try:
        listener = socket.create_server((_HOST, port))
    except OSError as error:
        raise RegressError(f"Cannot listen on port {port}: {error.strerror}. Leave out --port.") from None
    token, host = secrets.token_urlsafe(24), f"{_HOST}:{listener.getsockname()[1]}"
    app, headers = _app(ReviewSession(run), host, token), list(_HEADERS.items())
    config = uvicorn.Config(
        app, headers=headers, log_level="error", lifespan="off", ws="none", proxy_headers=False
    )
    with listener, suppress(KeyboardInterrupt):
        announce(f"http://{host}/{token}/")
        uvicorn.Server(config).run([listener])


def _app(session: ReviewSession, host: str, token: str) -> ASGIApp:
    """The token keeps out other users of the machine. Host and Origin keep out other sites in the browser."""
    routes = [
        Route(f"/{token}/", session.page),
        Route(f"/{token}/attachments/{{name}}", session.attachment),
        Route(f"/{token}/state", session.state),
        Route(f"/{token}/verdict", session.verdict),
        Route(f"/{token}/decisions", session.save, methods=["POST"]),
        Route(f"/{token}/decisions/{{id}}", session.undo, methods=["DELETE"]),
    ]

    router = Router(routes)

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        headers, origin = Headers(scope=scope), f"http://{host}"
        if not (
            secrets.compare_digest(scope["path"].removeprefix("/").partition("/")[0].encode(), token.encode())
            and headers.get("host") == host
            and headers.get("origin", origin if scope["method"] == "GET" else None) == origin
        ):
            answer = PlainTextResponse("Open the address that `regress review` printed.", 403)
        elif "transfer-encoding" in headers or int(headers.get("content-length", 0)) > _LARGEST_REQUEST:
            answer = PlainTextResponse("That decision is too large. Shorten its text.", 413)
        else:
            try:
                return await router(scope, receive, send)
            except ValidationError:
                answer = PlainTextResponse("That is not a decision. Reload the page.", 400)
            except Exception as error:
                answer = PlainTextResponse(visible(describe(error)), 409)
        await answer(scope, receive, send)

    return guarded
