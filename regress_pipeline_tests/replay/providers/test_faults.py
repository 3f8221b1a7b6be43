import asyncio
import threading
import time
from email.utils import formatdate

import pytest

from regress_pipeline.replay.api import CallFailed, FatalFailure, Refused, TransientFailure
from regress_pipeline_tests.loopback import DROP, Fail, Raw
from regress_pipeline_tests.replay.providers.calling import every_api, failures, make, request, run


@every_api
def test_outages_are_transient_and_tried_once(server, name):
    answers = [
        *map(Fail, (408, 409, 429, 500, 529)),
        DROP,
        Raw(200, "<html>", "text/html"),
        Raw(200, {}),
        Fail(200),
    ]
    found = failures(server, make(server, name), answers)
    assert [type(failure) for failure in found] == [TransientFailure] * len(answers)
    assert [failure.rate_limited for failure in found].count(True) == 1
    assert len(server.calls) == len(answers)


@every_api
def test_retry_after_is_read_in_every_form(server, name):
    forms = ["1.5", "soon", "nan", formatdate(time.time() + 3600, usegmt=True)]
    headers = [{"retry-after-ms": "250"}, *({"Retry-After": form} for form in forms)]
    found = failures(server, make(server, name), [Fail(429, headers=h) for h in headers])
    assert [f.retry_after for f in found] == [0.25, 1.5, None, None, pytest.approx(3600, abs=120)]


@every_api
def test_what_no_call_can_survive_is_fatal(server, name):
    causes = [
        (Fail(401), "_API_KEY"),
        (Fail(404), "does not serve `m`"),
        (Fail(429, type="insufficient_quota"), "quota"),
        (Fail(429, code="enforced_spend_limit_reached"), "quota"),
        (Fail(400, "Your credit balance is too low."), "quota"),
        (Fail(400, "temperature is not supported."), "`temperature`"),
        (Raw(422, {"detail": [{"loc": ["body", "temperature"], "msg": "Extra"}]}), "`temperature`"),
        (Fail(307, headers={"Location": f"{server.url}/v1/messages"}), "redirects"),
    ]
    found = failures(server, make(server, name), [a for a, _ in causes], params={"temperature": 0})
    for failure, (_, cause) in zip(found, causes, strict=True):
        assert isinstance(failure, FatalFailure)
        assert cause in str(failure)


@every_api
def test_other_refusals_fail_one_case_and_quote_no_log(server, name):
    said = "My neighbour Ola owes me four hundred"
    messages = [
        "input length and `max_tokens` exceed context limit: 9 + 5 > 10",
        "messages.1.content: must be non-empty (request id: a1)",
        "messages.7.content: must be non-empty (request id: b2)",
        f"Cannot read {said}",
        "Cannot read 'My neighbour...'",
    ]
    answers = [Fail(400, message) for message in messages]
    found = failures(server, make(server, name), answers, message=said, params={"max_tokens": 5})
    assert {type(failure) for failure in found} == {CallFailed, Refused}
    assert str(found[1]) == str(found[2])
    assert "neighbour" not in str(found)


@every_api
def test_the_runner_can_time_a_call_out(server, name):
    api, released = make(server, name), threading.Event()
    server.answer = lambda call: released.wait(10) and "late"
    with pytest.raises(TimeoutError):
        run(api, lambda: asyncio.wait_for(api.send(api.body(request())), 0.1))
    released.set()
