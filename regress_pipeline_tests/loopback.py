"""A model server on 127.0.0.1 that speaks Chat Completions, Responses and Messages to the real SDKs."""

import contextlib
import json
import re
import socket
import sys
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import unquote, urlsplit

APIS = ("chat", "responses", "anthropic")
_PATHS = {
    "/v1/chat/completions": "chat",
    "/v1/responses": "responses",
    "/v1/messages": "anthropic",
    "/v1/embeddings": "embeddings",
}


@dataclass
class Call:
    api: str
    body: dict
    headers: dict[str, str]
    """Names are in lower case."""
    model: str
    message: str
    """The last text that the user wrote."""
    results: list[str]
    """The tool results sent since that message."""
    path: str = ""


@dataclass
class Say:
    text: str = ""
    calls: Sequence[tuple[str, dict | str]] = ()
    finish: str = "stop"
    """stop, length, filtered or refusal. Any other is sent as it is."""
    model: str | None = None
    input_tokens: int = 100
    output_tokens: int = 20


@dataclass
class Fail:
    status: int
    message: str = ""
    type: str | None = None
    code: str | None = None
    param: str | None = None
    headers: dict[str, str] = field(default_factory=dict)


@dataclass
class Raw:
    status: int
    body: Any
    """Text, bytes, or a value to send as JSON."""
    content_type: str = "application/json"
    headers: dict[str, str] = field(default_factory=dict)


DROP = object()
"""Close the connection without an answer."""


def _api_at(path: str) -> str | None:
    """Also under the addresses of Azure, Bedrock and Vertex."""
    path = re.sub(r"^/openai(/deployments/[^/]+)?", "/v1", urlsplit(path).path)
    return "anthropic" if path.endswith(("/invoke", ":rawPredict")) else _PATHS.get(path)


def _text(content: Any) -> str:
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content or [])


def _call(path: str, body: dict, headers: dict[str, str]) -> Call:
    message, results = "", []
    for item in body.get("messages") or body.get("input") or []:
        if isinstance(item, str):  # A text to embed.
            continue
        content = item.get("content")
        if item.get("role") == "tool" or item.get("type") == "function_call_output":
            results.append(_text(item.get("output", content)))
        elif item.get("role") == "user":
            for part in content if isinstance(content, list) else [{"text": content}]:
                if part.get("type") == "tool_result":
                    results.append(_text(part.get("content")))
                elif "text" in part:
                    message, results = part["text"], []
    return Call(_api_at(path), body, headers, body.get("model"), message, results, path)


def _arguments(args: dict | str) -> str:
    return args if isinstance(args, str) else json.dumps(args)


def _chat(say: Say, calls: list[tuple]) -> dict:
    message: dict[str, Any] = {"role": "assistant", "content": say.text or None}
    if say.finish == "refusal":
        message |= {"content": None, "refusal": say.text or "I can't help with that."}
    if calls:
        message["tool_calls"] = [
            {
                "id": f"call_{key}",
                "type": "function",
                "function": {"name": name, "arguments": _arguments(args)},
            }
            for key, name, args in calls
        ]
    endings = {"stop": "tool_calls" if calls else "stop", "filtered": "content_filter", "refusal": "stop"}
    return {
        "object": "chat.completion",
        "choices": [{"index": 0, "message": message, "finish_reason": endings.get(say.finish, say.finish)}],
        "usage": {"prompt_tokens": say.input_tokens, "completion_tokens": say.output_tokens},
    }


def _responses(say: Say, calls: list[tuple]) -> dict:
    part = {"type": "output_text", "text": say.text, "annotations": []}
    if say.finish == "refusal":
        part = {"type": "refusal", "refusal": say.text or "I can't help with that."}
    output = [
        {"type": "function_call", "call_id": f"call_{key}", "name": name, "arguments": _arguments(args)}
        for key, name, args in calls
    ]
    if say.text or say.finish == "refusal":
        output.insert(0, {"type": "message", "role": "assistant", "status": "completed", "content": [part]})
    endings = {"stop": None, "refusal": None, "length": "max_output_tokens", "filtered": "content_filter"}
    reason = endings.get(say.finish, say.finish)
    return {
        "object": "response",
        "status": "incomplete" if reason else "completed",
        "incomplete_details": reason and {"reason": reason},
        "error": None,
        "output": output,
        "usage": {"input_tokens": say.input_tokens, "output_tokens": say.output_tokens},
    }


def _anthropic(say: Say, calls: list[tuple]) -> dict:
    content = [{"type": "text", "text": say.text}] if say.text else []
    content += [{"type": "tool_use", "id": f"toolu_{k}", "name": name, "input": a} for k, name, a in calls]
    endings = {"stop": "tool_use" if calls else "end_turn", "length": "max_tokens", "filtered": "refusal"}
    return {
        "type": "message",
        "role": "assistant",
        "content": content,
        "stop_reason": endings.get(say.finish, say.finish),
        "usage": {"input_tokens": say.input_tokens, "output_tokens": say.output_tokens},
    }


_SHAPES = {"chat": _chat, "responses": _responses, "anthropic": _anthropic}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1
    server: "Loopback"

    def do_GET(self) -> None:
        model = unquote(urlsplit(self.path).path.removeprefix("/v1/models/"))
        if model in self.server.models:
            self._send(Raw(200, {"id": model, **self.server.models[model]}))
        else:
            self._send(self.server.elsewhere("GET", self.path, b""))

    def do_POST(self) -> None:
        length = int(self.headers["Content-Length"])
        data = self.rfile.read(length)
        if len(data) < length:  # The client was stopped while it wrote.
            self.close_connection = True
            return
        headers = {k.lower(): v for k, v in self.headers.items()}
        if _api_at(self.path):
            self._send(self.server.respond(_call(self.path, json.loads(data), headers)))
        else:
            self._send(self.server.elsewhere("POST", self.path, data))

    def do_DELETE(self) -> None:
        self._send(self.server.elsewhere("DELETE", self.path, b""))

    def _send(self, raw: Raw) -> None:
        if raw is DROP:
            self.close_connection = True
            return
        text = raw.body if isinstance(raw.body, str | bytes) else json.dumps(raw.body)
        data = text.encode() if isinstance(text, str) else text
        self.send_response_only(raw.status)
        for name, value in {"Content-Type": raw.content_type, **raw.headers}.items():
            self.send_header(name, str(value))
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *args: Any) -> None:
        pass


class Loopback(ThreadingHTTPServer):
    """`answer(call)` gives a text, a Say, a Fail, a Raw or DROP. It runs in its connection's thread."""

    request_queue_size = 1024

    def __init__(self, answer: Callable[[Call], Any] = lambda call: "ok", port: int = 0) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.answer = answer
        self.calls: list[Call] = []
        self.models: dict[str, dict] = {}
        self.url = f"http://127.0.0.1:{self.server_port}"
        self._connections: list[socket.socket] = []

    def entry(self, api: str, model: str, **extra: Any) -> dict:
        """A model's entry in regress.yaml."""
        if api == "anthropic":
            return {"provider": "anthropic", "model": model, "base_url": self.url, **extra}
        return {"provider": "openai", "api": api, "model": model, "base_url": f"{self.url}/v1", **extra}

    def respond(self, call: Call) -> Raw:
        self.calls.append(call)
        answer = self.answer(call)
        if answer is DROP or isinstance(answer, Raw):
            return answer
        if isinstance(answer, Fail):
            error = {"message": answer.message, "type": answer.type}
            if call.api == "anthropic":
                body = {"type": "error", "error": error | {"error_code": answer.code}}
            else:
                body = {"error": error | {"code": answer.code, "param": answer.param}}
            return Raw(answer.status, body, headers=answer.headers)
        say = Say(answer) if isinstance(answer, str) else answer
        calls = [(f"{len(call.results)}_{i}", name, args) for i, (name, args) in enumerate(say.calls)]
        return Raw(200, {"id": "reply", "model": say.model or call.model, **_SHAPES[call.api](say, calls)})

    def elsewhere(self, method: str, path: str, data: bytes) -> Raw:
        return Raw(404, {"error": {"type": "not_found_error", "message": "Not found."}})

    def server_bind(self) -> None:
        """HTTPServer would look up this host's name, which can be slow."""
        if self.server_address[1]:  # The last server on that port may have only just closed.
            self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self.socket.bind(self.server_address)
        self.server_name, self.server_port = self.server_address = self.socket.getsockname()

    def process_request(self, request: Any, client_address: Any) -> None:
        self._connections.append(request)
        super().process_request(request, client_address)

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), OSError):  # Tests make clients hang up on purpose.
            super().handle_error(request, client_address)

    def __enter__(self) -> "Loopback":
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *args: Any) -> None:
        self.shutdown()
        self.server_close()
        for connection in self._connections:
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
