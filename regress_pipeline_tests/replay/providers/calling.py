import asyncio
from pathlib import Path

import pytest

from regress_pipeline.config.models import ModelConfig
from regress_pipeline.model.conversation import RawMessage
from regress_pipeline.replay.api import CallFailed, Request
from regress_pipeline.replay.providers.catalog import api_of
from regress_pipeline_tests.loopback import APIS

every_api = pytest.mark.parametrize("name", APIS)


def make(server, name, **extra):
    return api_of(Path(), ModelConfig(**server.entry(name, "m", **extra)))


def request(message="hi", history=(), **rest):
    return Request("m", message, history=[RawMessage(**item) for item in history], **rest)


def run(api, work):
    async def closing():
        try:
            return await work()
        finally:
            await api.close()

    return asyncio.run(closing())


def send(api, body=None):
    return run(api, lambda: api.send(body or api.body(request())))


def failures(server, api, answers, **rest):
    async def each():
        found = []
        for answer in answers:
            server.answer = lambda call, answer=answer: answer
            with pytest.raises(CallFailed) as failed:
                await api.send(api.body(request(**rest)))
            found.append(failed.value)
        return found

    return run(api, each)
