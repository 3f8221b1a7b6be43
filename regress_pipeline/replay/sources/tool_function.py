"""The user's `tool_function`. Its results are stored like replies, so a later run repeats no side effect."""

import asyncio
import inspect
from collections.abc import Sequence
from functools import partial
from typing import Any

from regress_pipeline.config.models import JudgeConfig, Price
from regress_pipeline.config.project import Project
from regress_pipeline.formats import jsontext
from regress_pipeline.model.typed_answers import call_text
from regress_pipeline.replay.api import ApiResponse, Body, CallFailed, FatalFailure
from regress_pipeline.replay.client.cached import CachedClient
from regress_pipeline.replay.client.pool import Clients
from regress_pipeline.replay.client.scheduler import Job, complete, from_store
from regress_pipeline.replay.providers.python import PythonApi
from regress_pipeline.replay.sources.needs import Need

_PATIENCE = 30
"""Seconds for one call, unless the baseline's entry gives a `timeout`."""


class _ToolApi(PythonApi):
    seconds: float = _PATIENCE

    async def send(self, body: Body) -> ApiResponse:
        try:
            return await asyncio.wait_for(super().send(body), self.seconds)
        except TimeoutError:  # Every further call might hang as long.
            raise FatalFailure(
                f"{self._name} gave no result for {call_text(body)} in {self.seconds:g} seconds. "
                "If it is just slow, give the baseline a longer `timeout`."
            ) from None

    def _bind(self, body: Body) -> inspect.BoundArguments:
        try:
            return inspect.signature(self._function).bind(body["name"], body["args"])
        except TypeError:
            raise FatalFailure(f"{self._name} should take two arguments, `name` and `args`.") from None

    def _read(self, returned: Any) -> ApiResponse:
        return ApiResponse(text=jsontext.dumps(returned), cost_usd=0)


class ToolFunctions:
    def __init__(self, project: Project, clients: Clients) -> None:
        self._project, self._clients = project, clients
        self._made: dict[str, CachedClient] = {}

    def client(self, route: str) -> CachedClient:
        """Like a judge's, it fails only the cases that need it."""
        config = self._project.config
        if (function := config.route(route).tool_function or "") not in self._made:
            baseline = config.models[config.baseline]
            seconds = baseline.timeout if "timeout" in baseline.model_fields_set else _PATIENCE
            entry = JudgeConfig(provider="python", price=Price(input=0, output=0), max_call_usd=0)
            entry = entry.model_copy(update={"function": function, "timeout": 2 * seconds})
            api = _ToolApi(self._project.root, entry)
            api.seconds = seconds
            self._made[function] = self._clients.new("tool_function", entry, api)
        return self._made[function]

    async def meet(self, needs: Sequence[Need], *, runs: bool) -> dict[Need, Any]:
        """Unless it `runs` the functions, only the needs that are stored."""
        jobs = [Job(partial(self._result, need), self.client(need.route), "tool_function") for need in needs]
        await (complete(jobs, self._clients.budget, "tool calls") if runs else from_store(jobs))
        return {need: job.result[0] for need, job in zip(needs, jobs, strict=True) if job.result}

    async def _result(self, need: Need) -> tuple[Any]:
        blocks = {name: jsontext.loads(text) for name, text in need.blocks}
        try:
            answer = await self.client(need.route).answer("tool_function", blocks["call"], 0, blocks["place"])
        except CallFailed as failure:
            return (CallFailed(f"The tool_function failed on {call_text(blocks['call'])}: {failure}"),)
        return (jsontext.loads(answer.text),)
