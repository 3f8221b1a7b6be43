"""A Chat Completions server on loopback that takes a fixed time. It prints its port.

Every reply is different, by case and by model, so that no harness can save work on repeats.
"""

import asyncio
import json
import socket
import sys

from aiohttp import web

_CALLS: list[None] = []


async def complete(request: web.Request) -> web.Response:
    body = await request.json()
    if seconds := float(request.match_info["seconds"]):
        await asyncio.sleep(seconds)
    ticket = body["messages"][-1]["content"].partition(":")[0]
    summary = f"{ticket} reports a double charge, and {body['model']} sends it to the billing team."
    content = json.dumps({"category": "billing", "priority": "high", "summary": summary})
    choice = {"index": 0, "message": {"role": "assistant", "content": content}, "finish_reason": "stop"}
    usage = {"prompt_tokens": 60, "completion_tokens": 30, "total_tokens": 90}
    reply = {"id": "r", "object": "chat.completion", "created": 0, "model": body["model"]}
    _CALLS.append(None)
    return web.json_response(reply | {"choices": [choice], "usage": usage})


async def count(request: web.Request) -> web.Response:
    return web.json_response(len(_CALLS))


def serve(*routes: web.RouteDef) -> None:
    app = web.Application(client_max_size=2**26)
    app.add_routes(routes)
    listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
    print(listener.getsockname()[1], flush=True)
    sys.stdout.close()
    web.run_app(app, sock=listener, print=None, access_log=None)


if __name__ == "__main__":
    serve(web.post("/{seconds}/v1/chat/completions", complete), web.get("/calls", count))
