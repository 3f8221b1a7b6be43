"""The user's own function, plain or async, which may run a whole agent."""

import asyncio
import copy
import inspect
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from regress_pipeline.config.models import ModelConfig
from regress_pipeline.errors import RegressError
from regress_pipeline.formats import jsontext
from regress_pipeline.formats.validation import explain
from regress_pipeline.replay.api import (
    MAX_REPLY_BYTES,
    TOO_LONG,
    Answer,
    Api,
    ApiResponse,
    Body,
    CallFailed,
    FatalFailure,
    Request,
    TransientFailure,
)
from regress_pipeline.replay.providers.catalog import LIVE_KEYS, ProviderType
from regress_pipeline.usercode import code_hash, described, load_function, module_file, watched_files


class _Returned(Answer):
    output: Any = None
    unfinished: str | None = None
    model: str | None = None


class PythonApi(Api):
    runs_own_tools = True

    def __init__(self, root: Path, entry: ModelConfig) -> None:
        assert entry.function is not None
        self._root, self._name, self._watch = root, entry.function, entry.watch
        self._made_at = time.monotonic()
        self._version = [entry.deployed_version] if entry.deployed_version else []

    @property
    def identity(self) -> list[Any]:
        return ["python", self._name, self._hashed, *self._version]

    @cached_property
    def _hashed(self) -> list[list[str]]:
        return self._files()

    def _files(self) -> list[list[str]]:
        module = module_file(self._root, self._name)
        code = [module.name, code_hash(self._root, self._name, module)]
        return [code, *watched_files(self._root, self._watch, self._name)]

    def body(self, request: Request) -> Body:
        return request.for_an_app()

    def takes_system(self) -> bool:
        return self._takes("system")

    def _takes(self, part: str) -> bool:
        taken = inspect.signature(load_function(self._root, self._name, newer_than=self._made_at)).parameters
        return any(name in (part, "request") or p.kind is p.VAR_KEYWORD for name, p in taken.items())

    def prepare(self) -> None:
        """Replies are stored under the hash of the code, so that very code must be what runs."""
        try:
            self._function = load_function(self._root, self._name, newer_than=self._made_at)
            if self._files() != self._hashed:
                raise RegressError(f"The files of {self._name} changed during the run. Run it again.")
        except RegressError as error:
            raise FatalFailure(str(error)) from None

    async def send(self, body: Body) -> ApiResponse:
        arguments = self._bind(copy.deepcopy(body))
        call = partial(self._function, *arguments.args, **arguments.kwargs)
        try:
            returned = call() if inspect.iscoroutinefunction(call) else await _in_thread(call)
            if inspect.isawaitable(returned):
                returned = await returned
        except (Exception, SystemExit) as error:  # An agent that exits with 0 must not end the run as a pass.
            raise TransientFailure(f"{self._name} raised {described(error)}", billable=True) from None
        try:
            value = returned.model_dump(mode="json") if isinstance(returned, BaseModel) else returned
            if len((text := jsontext.dumps(value)).encode()) > MAX_REPLY_BYTES:
                raise CallFailed(TOO_LONG, billable=True)
            return self._read(jsontext.loads(text))
        except ValidationError as error:
            fault = f"a reply whose {explain(error, _Returned)[0]}"
        except (TypeError, ValueError, RecursionError):
            fault = f"something that is neither text nor JSON of up to {jsontext.MAX_DEPTH} levels."
        raise CallFailed(f"{self._name} returned {fault}", billable=True)

    def _bind(self, body: Body) -> inspect.BoundArguments:
        """Parameters are filled by name. The first one may have any name, and then gets the message."""
        offered: Body = {"attachments": [], **body, "request": body}
        signature = inspect.signature(self._function)
        if "attachments" in body and not self._takes("attachments"):
            raise FatalFailure(
                f"{self._name} would not see the cases' images. Give it a parameter `attachments`."
            )
        bound = signature.bind_partial()
        for place, (name, parameter) in enumerate(signature.parameters.items()):
            if parameter.kind is parameter.VAR_KEYWORD:
                bound.arguments[name] = {k: v for k, v in body.items() if k not in signature.parameters}
            elif parameter.kind is parameter.VAR_POSITIONAL:
                bound.arguments[name] = () if place else (body["input"],)
            elif name in offered or place == 0:
                bound.arguments[name] = offered.get(name, body["input"])
            elif parameter.default is parameter.empty:
                raise FatalFailure(
                    f"{self._name} takes `{name}`, but can only be given: {', '.join(offered)}."
                )
        bound.apply_defaults()
        return bound

    def _read(self, returned: Any) -> ApiResponse:
        if not (isinstance(returned, dict) and returned.keys() & {"output", "tool_calls"}):
            returned = {"output": returned}
        answer = _Returned.model_validate(returned)
        return ApiResponse(
            text=jsontext.as_text(answer.output),
            calls=answer.tool_calls,
            unfinished=answer.unfinished,
            model=answer.model,
            usage=answer.model_dump(include={"input_tokens", "output_tokens"}, exclude_none=True),
            cost_usd=answer.cost_usd,
        )


async def _in_thread(call: Callable[[], Any]) -> Any:
    """Unlike asyncio's own pool, a daemon thread lets the run end while a call that timed out still hangs."""
    outcome: Future[tuple[Any, BaseException | None]] = Future()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            outcome.set_result((call(), None))
        except BaseException as error:
            outcome.set_result((None, error))

    threading.Thread(target=run, daemon=True).start()
    returned, error = await asyncio.wrap_future(outcome)
    if error is not None:
        raise error
    return returned


PROVIDER = ProviderType(
    chat=PythonApi, keys=LIVE_KEYS | {"function", "watch", "version", "reuse"}, needs="function"
)
