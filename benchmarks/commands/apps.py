"""Five synthetic apps. The same functions write their logs, and answer for their models on loopback.

Every message opens with a subject of three made-up words, which a right reply repeats and a slip does not.
"""

import json
import random
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import product
from typing import Any

Json = dict[str, Any]

KINDS = ("labels", "prose", "agent", "conversations", "traces")
BASELINE, CANDIDATE = "gpt-4.1", "gpt-4.1-mini"
TURNS_A_CONVERSATION = 3

_SLIPS = 0.15
_COMMON = ("the", "of", "and", "to", "in", "is", "that", "it", "for", "you", "was", "with", "on", "as", "not")
_RARE = ["".join(parts) for parts in product("bdfglmnprst", "aeiou", "klmnrst", ("a", "en", "ing", "or"))]
_ABOUT = {"type": "object", "properties": {"about": {"type": "string"}}, "required": ["about"]}
_TOOLS = [
    {"type": "function", "function": {"name": name, "description": name, "parameters": _ABOUT}}
    for name in ("get_order", "search_policy", "cancel_order", "refund_order")
]


def prose(rng: random.Random, words: int) -> str:
    def sentence() -> str:
        return " ".join(rng.choice(_COMMON if n % 2 else _RARE) for n in range(11)).capitalize() + "."

    return " ".join(sentence() + "\n" * (rng.random() < 0.2) for _ in range(max(1, words // 11)))


def subject_of(message: str) -> str:
    return " ".join(message.lower().split()[:3])


def follow_up(first: str, number: int) -> str:
    return f"{subject_of(first)} again. {prose(random.Random(subject_of(first) + str(number)), 22)}"


def result_of(call: Json) -> str:
    about = call["about"]
    return json.dumps({"about": about, "status": "open", "notes": prose(random.Random(about), 44)})


def answer(kind: str, model: str, messages: list[Json]) -> Json:
    """The assistant's next message. The candidate words its prose differently, and sometimes slips."""
    last = max(number for number, message in enumerate(messages) if message["role"] == "user")
    subject = subject_of(messages[last]["content"])
    rng, own = random.Random(subject), random.Random(subject + model)
    category, write = rng.choice(["billing", "delivery", "account"]), rng.choice(_TOOLS[2:])
    if model == CANDIDATE and own.random() < _SLIPS:
        subject, category = subject_of(prose(own, 11)), "other"
    text = f"About {subject}: {prose(rng, 110 if kind == 'prose' else 22)} {prose(own, 11)}"
    if kind == "labels":
        text = json.dumps({"category": category, "urgent": rng.random() < 0.3, "summary": text})
    elif kind != "prose" and (step := sum(m["role"] == "tool" for m in messages[last:])) < 2:
        name = (_TOOLS[0], write)[step]["function"]["name"]
        function = {"name": name, "arguments": json.dumps({"about": subject})}
        call = {"id": f"call_{len(messages)}", "type": "function", "function": function}
        return {"role": "assistant", "content": None, "tool_calls": [call]}
    return {"role": "assistant", "content": text}


def completion(model: str, message: Json, name: str = "r") -> Json:
    ending = "tool_calls" if message.get("tool_calls") else "stop"
    return {
        "id": name,
        "object": "chat.completion",
        "model": model,
        "choices": [{"index": 0, "message": message, "finish_reason": ending}],
        "usage": {"prompt_tokens": 100, "completion_tokens": 30, "total_tokens": 130},
    }


def log(kind: str, numbers: range, prompt_words: int) -> Iterator[Json]:
    """The records of these conversations: a request with its response for each call, or else spans."""
    rules = prose(random.Random(kind), 44 if kind == "labels" else prompt_words)
    for number in numbers:
        for place, (messages, reply) in enumerate(_calls(kind, number, rules)):
            time, name = 1_770_000_000 + 60 * number + place, f"{number:012x}{place + 1:04x}"
            if kind == "traces":
                yield from _spans(messages, reply, time, name)
                continue
            tools = {} if kind in ("labels", "prose") else {"tools": _TOOLS}
            yield {
                "timestamp": datetime.fromtimestamp(time, UTC).isoformat(),
                "request": {"model": BASELINE, "messages": messages, **tools},
                "response": completion(BASELINE, reply, name),
            }


def _calls(kind: str, number: int, rules: str) -> Iterator[tuple[list[Json], Json]]:
    rng = random.Random(number)
    first = f"{' '.join(rng.sample(_RARE, 3))} is why I write. {prose(rng, 33)} I am user{number}@example.org"
    # A retrieved passage makes each system prompt different.
    system = f"{rules}\n\nSource:\n{prose(rng, 220)}\n\nKeep to the source." if kind == "prose" else rules
    messages: list[Json] = [{"role": "system", "content": system}]
    for turn in range(TURNS_A_CONVERSATION if kind == "conversations" else 1):
        messages.append({"role": "user", "content": follow_up(first, turn) if turn else first})
        while messages[-1]["role"] != "assistant":
            yield list(messages), (reply := answer(kind, BASELINE, messages))
            messages.append(reply)
            for call in reply.get("tool_calls", ()):
                result = result_of(json.loads(call["function"]["arguments"]))
                messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})


def _spans(messages: list[Json], reply: Json, time: int, name: str) -> Iterator[Json]:
    """Under OpenTelemetry's GenAI conventions: the call, the tools that it asks for, and at last the root."""
    root = name[:12] + "0000"

    def span(own: str, attributes: dict[str, str]) -> Json:
        pairs = [{"key": f"gen_ai.{key}", "value": {"stringValue": v}} for key, v in attributes.items()]
        fields = {"traceId": root * 2, "spanId": own, "name": attributes["operation.name"]}
        fields |= {"startTimeUnixNano": f"{time}000000000", "endTimeUnixNano": f"{time}900000000"}
        fields |= {} if own == root else {"parentSpanId": root}
        resource = {"attributes": [{"key": "service.name", "value": {"stringValue": "desk"}}]}
        scopes = [{"spans": [fields | {"attributes": pairs}]}]
        return {"resourceSpans": [{"resource": resource, "scopeSpans": scopes}]}

    sent = {
        "input.messages": list(map(_in_parts, messages)),
        "output.messages": [_in_parts(reply) | {"finish_reason": "stop"}],
        "tool.definitions": _TOOLS,
    }
    yield span(
        name,
        {"operation.name": "chat", "request.model": BASELINE} | {k: json.dumps(v) for k, v in sent.items()},
    )
    for call in reply.get("tool_calls", ()):
        tool, arguments = call["function"]["name"], call["function"]["arguments"]
        ran = {"tool.call.arguments": arguments, "tool.call.result": result_of(json.loads(arguments))}
        yield span("f" + name[1:], {"operation.name": "execute_tool", "tool.name": tool} | ran)
    if reply["content"]:
        yield span(root, {"operation.name": "invoke_agent", "agent.name": "desk"})


def _in_parts(message: Json) -> Json:
    parts = [{"type": "tool_call", "id": c["id"], **c["function"]} for c in message.get("tool_calls", ())]
    if message["role"] == "tool":
        parts = [
            {"type": "tool_call_response", "id": message["tool_call_id"], "response": message["content"]}
        ]
    return {"role": message["role"], "parts": parts or [{"type": "text", "content": message["content"]}]}
