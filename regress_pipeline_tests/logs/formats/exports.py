"""One synthetic exchange, a question answered after two rounds of tools, as each format logs it."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from regress_pipeline.config.logs import LogsConfig
from regress_pipeline.logs.reader import reader_for
from regress_pipeline.logs.rejects import Rejects
from regress_pipeline.logs.sources import LogFile
from regress_pipeline.logs.turn import Turn

Json = dict[str, Any]

SYSTEM = "You work for a bookshop."
MODEL = "model-2026-01-05"
ANSWER = "It ships on Monday."
START = 1_767_600_000
SCHEMA = {"type": "object", "properties": {"order": {"type": "string"}}}
TOOLS = [{"name": name, "description": "Looks it up.", "parameters": SCHEMA} for name in ("find", "track")]
EARLIER = [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "How can I help?"}]
STEPS = range(3)


def question(key: str) -> str:
    return f"Where is order {key}?"


def use(key: str, step: int) -> tuple[str, str, Json]:
    return f"use-{key}-{step}", TOOLS[step]["name"], {"order": key}


def result(key: str, step: int) -> str:
    return f'{{"{key}": {step}}}'


def _conversation(key: str, step: int, said: Callable, called: Callable, got: Callable) -> tuple[list, Any]:
    """A call's messages and its reply, given how the format writes a text, a tool call and a result."""
    messages = [said(m["role"], m["content"]) for m in EARLIER] + [said("user", question(key))]
    for done in range(step):
        messages += [called(*use(key, done)), got(use(key, done)[0], result(key, done))]
    return messages, said("assistant", ANSWER) if step == STEPS[-1] else called(*use(key, step))


def _said(role: str, text: str) -> Json:
    return {"role": role, "content": text}


def openai_chat(key: str, step: int) -> Json:
    messages, reply = _conversation(
        key,
        step,
        _said,
        lambda id, name, args: {
            "role": "assistant",
            "content": None,
            "tool_calls": [
                {"id": id, "type": "function", "function": {"name": name, "arguments": json.dumps(args)}}
            ],
        },
        lambda id, text: {"role": "tool", "tool_call_id": id, "content": text},
    )
    tools = [{"type": "function", "function": tool} for tool in TOOLS]
    return {
        "route": "orders",
        "request": {"model": "model", "messages": [_said("developer", SYSTEM), *messages], "tools": tools},
        "response": {
            "id": f"{key}-{step}",
            "created": START + step,
            "model": MODEL,
            "choices": [{"message": reply}],
        },
    }


def openai_responses(key: str, step: int) -> Json:
    messages, reply = _conversation(
        key,
        step,
        lambda role, text: {"role": role, "content": [{"type": "output_text", "text": text}]},
        lambda id, name, args: {
            "type": "function_call",
            "id": "fc",
            "call_id": id,
            "name": name,
            "arguments": json.dumps(args),
        },
        lambda id, text: {"type": "function_call_output", "call_id": id, "output": text},
    )
    thought = {"type": "reasoning", "summary": [{"type": "summary_text", "text": "Thinking."}]}
    messages.insert(1, thought)
    tools = [{"type": "web_search"}, *({"type": "function"} | tool for tool in TOOLS)]
    return {
        "request": {
            "model": "model",
            "instructions": SYSTEM,
            "input": messages,
            "tools": tools,
            "metadata": {"route": "orders"},
        },
        "response": {
            "id": f"{key}-{step}",
            "object": "response",
            "created_at": START + step,
            "model": MODEL,
            "output": [thought, reply],
        },
    }


def anthropic(key: str, step: int) -> Json:
    thought = {"type": "thinking", "thinking": "Thinking.", "signature": "x"}
    messages, reply = _conversation(
        key,
        step,
        lambda role, text: {"role": role, "content": [thought, {"type": "text", "text": text}]},
        lambda id, name, args: {
            "role": "assistant",
            "content": [thought, {"type": "tool_use", "id": id, "name": name, "input": args}],
        },
        lambda id, text: {
            "role": "user",
            "content": [
                {"type": "tool_result", "tool_use_id": id, "content": [{"type": "text", "text": text}]}
            ],
        },
    )
    tools = [{"name": t["name"], "description": t["description"], "input_schema": SCHEMA} for t in TOOLS]
    return {
        "route": "orders",
        "timestamp": (START + step) * 1000,
        "request": {
            "model": "model",
            "system": [{"type": "text", "text": SYSTEM}],
            "messages": messages,
            "tools": tools,
        },
        "response": {"id": f"{key}-{step}", "type": "message", "model": MODEL} | reply,
    }


def otlp(key: str, span: str, attributes: Json, step: int = 0, **fields: Any) -> Json:
    def pairs(values: Json) -> list[Json]:
        texts = {k: v if isinstance(v, str) else json.dumps(v) for k, v in values.items()}
        return [{"key": k, "value": {"stringValue": text}} for k, text in texts.items()]

    times = {"startTimeUnixNano": f"{START + step}000000000", "endTimeUnixNano": f"{START + step}250000000"}
    body = {"traceId": key, "spanId": span, "attributes": pairs(attributes)} | times | fields
    resource = {"attributes": pairs({"service.name": "orders"})}
    return {"resourceSpans": [{"resource": resource, "scopeSpans": [{"spans": [body]}]}]}


def otel(key: str, step: int, **fields: Any) -> Json:
    messages, reply = _conversation(
        key,
        step,
        lambda role, text: {
            "role": role,
            "parts": [{"type": "reasoning", "content": "Thinking."}, {"type": "text", "content": text}],
        },
        lambda id, name, args: {
            "role": "assistant",
            "parts": [{"type": "tool_call", "id": id, "name": name, "arguments": args}],
        },
        lambda id, text: {
            "role": "tool",
            "parts": [{"type": "tool_call_response", "id": id, "response": text}],
        },
    )
    attributes = {
        "gen_ai.operation.name": "chat",
        "gen_ai.request.model": "model",
        "gen_ai.response.model": MODEL,
        "gen_ai.system_instructions": [{"type": "text", "content": SYSTEM}],
        "gen_ai.tool.definitions": [{"type": "function"} | tool for tool in TOOLS],
        "gen_ai.input.messages": messages,
        "gen_ai.output.messages": [
            reply | {"finish_reason": "stop"},
            _said("assistant", "Or so.") | {"finish_reason": "stop"},
        ],
    }
    return otlp(
        key, f"{key}-{step}", attributes, step, **{"name": "chat model", "parentSpanId": "root"} | fields
    )


def openinference(key: str, step: int) -> Json:
    messages, reply = _conversation(
        key,
        step,
        lambda role, text: {
            "role": role,
            "content": text,
            "contents.0.message_content.type": "text",
            "contents.0.message_content.text": text,
        },
        lambda id, name, args: {
            "role": "assistant",
            "tool_calls.0.tool_call.id": id,
            "tool_calls.0.tool_call.function.name": name,
            "tool_calls.0.tool_call.function.arguments": json.dumps(args),
        },
        lambda id, text: {"role": "tool", "tool_call_id": id, "content": text},
    )
    attributes = {"openinference.span.kind": "LLM", "llm.model_name": MODEL, "agent.name": "orders"}
    for side, group in (("input", [_said("system", SYSTEM), *messages]), ("output", [reply])):
        for n, message in enumerate(group, start=7):  # Past 9, text order is not number order.
            attributes |= {f"llm.{side}_messages.{n}.message.{k}": v for k, v in message.items()}
    attributes |= {
        f"llm.tools.{n}.tool.json_schema": json.dumps({"function": t}) for n, t in enumerate(TOOLS)
    }
    return {
        "name": "ChatCompletion",
        "context": {"trace_id": key, "span_id": f"{key}-{step}"},
        "start_time": f"2026-01-05T08:00:0{step}Z",
        "attributes": dict(sorted(attributes.items())),
    }


def langfuse(key: str, step: int) -> Json:
    pair = openai_chat(key, step)
    return {
        "id": f"{key}-{step}",
        "trace_id": key,
        "type": "GENERATION",
        "trace_name": "orders",
        "start_time": f"2026-01-05 08:00:0{step}.000",
        "provided_model_name": MODEL,
        "input": json.dumps(pair["request"]["messages"]),
        "output": json.dumps(pair["response"]["choices"][0]["message"]),
        "tool_definitions": {
            t["name"]: json.dumps({"description": t["description"], "parameters": SCHEMA}) for t in TOOLS
        },
    }


def litellm(key: str, step: int) -> Json:
    pair = openai_chat(key, step)
    return {
        "id": f"{key}-{step}",
        "trace_id": f"own-{key}-{step}",
        "call_type": "acompletion",
        "status": "success",
        "model_group": "orders",
        "startTime": START + step + 0.0,
        "messages": pair["request"]["messages"],
        "model_parameters": {"tools": pair["request"]["tools"]},
        "response": pair["response"],
    }


FORMATS = {
    f.__name__: f for f in (openai_chat, openai_responses, anthropic, otel, openinference, langfuse, litellm)
}


def described(path: Path) -> LogFile:
    return LogFile(path, path.name, path.stat().st_size, 0)


def read_file(path: Path, **settings: Any) -> tuple[list[Turn], dict[str, int]]:
    """The turns by id, each fetched by a reader other than the one that scanned, and the rejects."""
    file, config, rejects = described(path), LogsConfig(paths=[path.name], **settings), Rejects()
    found = {at: turn for _, at, turn in reader_for(file, config).scan(file, rejects)}
    turns = list(reader_for(file, config).fetch(file, sorted(found)))
    assert [turn.request_id for turn in turns] == [found[position].request_id for position in sorted(found)]
    return sorted(turns, key=lambda turn: turn.request_id), {r.cause: r.count for r in rejects.by_cause()}


def read(folder: Path, records: list[Any], **settings: Any) -> tuple[list[Turn], dict[str, int]]:
    path = folder / "log.jsonl"
    path.write_text("".join((r if isinstance(r, str) else json.dumps(r)) + "\n" for r in records))
    return read_file(path, **settings)
