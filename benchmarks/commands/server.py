"""A Chat Completions server on loopback that plays the apps' models and the referee. It prints its port."""

import json
import re

from aiohttp import web

from benchmarks.commands import apps
from benchmarks.speed.server import serve

_BLOCK = re.compile(r"<(\w+)-([0-9a-f]{12})>\n(.*?)\n</\1-\2>", re.DOTALL)


def judged(blocks: dict[str, str]) -> apps.Json:
    """As a tool's stand-in, as the user, as the writer of repairs, as a rubric's judge or as the referee."""
    if "call" in blocks:
        return {"result": apps.result_of(json.loads(blocks["call"])["args"])}
    if "current_text" in blocks:
        return {"text": f"{blocks['current_text']} Keep to the subject."}
    if "conversation" in blocks:
        said = [each["content"] for each in json.loads(blocks["conversation"]) if each["role"] == "user"]
        return {"say": apps.follow_up(said[0], len(said)) if len(said) < apps.TURNS_A_CONVERSATION else None}
    if "output" in blocks:
        is_right = f"About {apps.subject_of(blocks['input'])}" in blocks["output"]
        return {"reason": "By its subject.", "pass": is_right, "score": int(is_right)}
    right = [side for side in "AB" if f"About {apps.subject_of(blocks['input'])}" in blocks[f"reply_{side}"]]
    acceptable = ("neither", "".join(right), "both")[len(right)]
    winner = right[0] if len(right) == 1 else "tie"
    return {"reason": "By its subject.", "acceptable": acceptable, "winner": winner}


async def complete(request: web.Request) -> web.Response:
    body = await request.json()
    model, messages = body["model"], body["messages"]
    if blocks := {name: text for name, _, text in _BLOCK.findall(messages[-1]["content"])}:
        message = {"role": "assistant", "content": json.dumps(judged(blocks))}
    else:
        message = apps.answer(request.match_info["kind"], model, messages)
    return web.json_response(apps.completion(model, message))


if __name__ == "__main__":
    serve(web.post("/{kind}/v1/chat/completions", complete))
