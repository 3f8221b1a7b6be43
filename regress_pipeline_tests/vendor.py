"""A loopback vendor with both batch APIs and a prompt cache, which keeps a bill by the published rules."""

import json
import threading
from datetime import UTC, datetime
from urllib.parse import urlsplit

from regress_pipeline_tests.loopback import DROP, Loopback, Raw, _call

PRICES = {"input": 2, "output": 10, "cache_read": 0.1}
"""Dollars for a million tokens: those of claude-sonnet-5-5."""
_SHORTEST_CACHED = 1024


def _tokens(value):
    if isinstance(value, list):
        return sum(map(_tokens, value))
    if isinstance(value, dict):
        return _tokens(value.get("text") or value.get("content") or json.dumps(value))
    return len(value or "") // 4


def _cached_part(call):
    """The marked prefix and its write's price. With no mark, OpenAI caches up to the latest message."""
    items = call.body.get("messages") or call.body["input"]
    if call.api == "anthropic":
        system = call.body.get("system")
        mark = isinstance(system, list) and system[-1].get("cache_control")
        return (
            ([call.body.get("tools"), system], 2 if mark.get("ttl") == "1h" else 1.25) if mark else (None, 1)
        )
    if "prompt_cache_breakpoint" in json.dumps(items[0]):
        return [call.body.get("tools"), items[0]], 1.25
    return [call.body.get("tools"), call.body.get("instructions"), items], 1.25


class Vendor(Loopback):
    def __init__(self, answer=lambda call: "yes", prices=PRICES, heeds_marks=True, port=0):
        super().__init__(answer, port)
        self.prices, self.bill, self.heeds_marks = prices, 0.0, heeds_marks
        self.files, self.batches, self.batched = {}, {}, []
        self.is_busy = self.loses_the_receipt = False
        self.expires = lambda call: False
        self._cache, self._lock = set(), threading.Lock()

    def respond(self, call, rate=1):
        raw = super().respond(call)
        if raw is not DROP and raw.status == 200:
            with self._lock:
                usage = raw.body["usage"]
                raw.body["usage"] = self._billed(
                    call, rate, usage.get("output_tokens") or usage["completion_tokens"]
                )
        return raw

    def _billed(self, call, rate, said):
        if not self.heeds_marks:
            call = _call(call.path, json.loads(json.dumps(call.body).replace("cache_", "no_")), {})
        sent = _tokens(
            [call.body.get(key) for key in ("tools", "system", "instructions", "messages", "input")]
        )
        prefix, premium = _cached_part(call)
        size, key = _tokens(prefix), json.dumps([call.model, prefix])
        size *= size >= _SHORTEST_CACHED
        read, written = (size, 0) if key in self._cache else (0, size)
        self._cache.add(key)
        fresh, prices = sent - size, self.prices
        cost = (
            (fresh + written * premium) * prices["input"]
            + read * prices["cache_read"]
            + said * prices["output"]
        )
        self.bill += rate * cost / 1e6
        if call.api == "anthropic":
            cached = {"cache_read_input_tokens": read, "cache_creation_input_tokens": written}
            return {"input_tokens": fresh, "output_tokens": said, **cached}
        names = (
            ("prompt_tokens", "completion_tokens")
            if call.api == "chat"
            else ("input_tokens", "output_tokens")
        )
        return {
            names[0]: sent,
            names[1]: said,
            f"{names[0]}_details": {"cached_tokens": read, "cache_write_tokens": written},
        }

    def elsewhere(self, method, path, data):
        match method, *urlsplit(path).path.replace("/messages", "").split("/")[2:]:
            case "POST", "files":
                self.files[name := f"file-{len(self.batches)}-{id(data)}"] = [
                    line for line in data.split(b"\n") if b"custom_id" in line
                ]
                return Raw(200, {"id": name})
            case "POST", "batches":
                made = self._submitted(json.loads(data))
                lost, self.loses_the_receipt = self.loses_the_receipt, False
                return DROP if lost else Raw(200, made)
            case "GET", "batches":
                return Raw(200, {"data": list(self.batches.values())})
            case "GET", "batches", name if name in self.batches:
                busy = {"status": "in_progress", "processing_status": "in_progress"} if self.is_busy else {}
                return Raw(200, self.batches[name] | busy)
            case ("GET", "files", name, "content") | ("GET", "batches", name, "results"):
                return Raw(200, b"\n".join(self.files[name]), "application/x-jsonl")
            case "DELETE", _, name:
                del self.files[name]
                return Raw(200, {"id": name})
        return super().elsewhere(method, path, data)

    def _submitted(self, asked):
        name, lines = f"batch-{id(asked)}-{len(self.batches)}", []
        for item in reversed(
            asked.get("requests") or list(map(json.loads, self.files[asked["input_file_id"]]))
        ):
            call = _call(item.get("url", "/v1/messages"), item.get("params") or item["body"], {})
            self.batched.append(call)
            raw = None if self.expires(call) else self.respond(call, rate=0.5)
            if "params" not in item:
                outcome = {"response": raw and {"status_code": raw.status, "body": raw.body}}
            elif raw:
                kind, key = ("succeeded", "message") if raw.status == 200 else ("errored", "error")
                outcome = {"result": {"type": kind, key: raw.body}}
            else:
                outcome = {"result": {"type": "expired"}}
            lines.append(json.dumps({"custom_id": item["custom_id"], **outcome}).encode())
        self.files[name] = lines
        self.batches[name] = {
            **{"id": name, "status": "completed", "processing_status": "ended", "output_file_id": name},
            **{"input_file_id": asked.get("input_file_id"), "created_at": datetime.now(UTC).isoformat()},
            "request_counts": {"succeeded": len(lines)},
        }
        return self.batches[name]
