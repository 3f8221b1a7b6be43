"""One synthetic turn, a question and its answer, in each of the formats that `exports` lacks."""

import json

ASKED, ANSWER = "Are you open on Sunday?", "From ten to four."
MESSAGES = [{"role": "user", "content": ASKED}]
COMPLETION = {"choices": [{"message": {"role": "assistant", "content": ANSWER}, "finish_reason": "stop"}]}
CONVERSE = (
    {"messages": [{"role": "user", "content": [{"text": ASKED}]}]},
    {"output": {"message": {"role": "assistant", "content": [{"text": ANSWER}]}}, "stopReason": "end_turn"},
)
GEMINI = (
    {"contents": [{"role": "user", "parts": [{"text": ASKED}]}]},
    {"candidates": [{"content": {"role": "model", "parts": [{"text": ANSWER}]}, "finishReason": "STOP"}]},
)
CHAT = ({"model": "m", "messages": MESSAGES}, COMPLETION)


def pair(request, response):
    return {"request": request, "response": response}


def langfuse(request, response):
    return {"id": "g", "traceId": "t", "type": "GENERATION", "input": request, "output": response}


def row(request, response):
    return {"request_id": "r", "input": json.dumps(request), "output": json.dumps(response)}


def _span(attributes):
    listed = [{"key": key, "value": {"stringValue": value}} for key, value in attributes.items()]
    span = {"traceId": "t", "spanId": "s", "name": "ai.generateText.doGenerate", "attributes": listed}
    return {"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}


_MLFLOW = {"mlflow.spanType": "CHAT_MODEL", "mlflow.spanInputs": CHAT[0], "mlflow.spanOutputs": COMPLETION}
RECORDS = {
    "bedrock": {
        "schemaType": "ModelInvocationLog",
        "requestId": "r",
        "modelId": "m",
        "input": {"inputBodyJson": CONVERSE[0]},
        "output": {"outputBodyJson": CONVERSE[1]},
    },
    "gemini": pair(*GEMINI),
    "langsmith": {"id": "r", "trace_id": "t", "run_type": "llm", "inputs": CHAT[0], "outputs": COMPLETION},
    "vercel": _span(
        {
            "ai.operationId": "ai.generateText.doGenerate",
            "ai.prompt.messages": json.dumps(MESSAGES),
            "ai.response.text": ANSWER,
        }
    ),
    "mlflow": {
        "info": {"trace_id": "t"},
        "data": {"spans": [{"span_id": "s", "attributes": {k: json.dumps(v) for k, v in _MLFLOW.items()}}]},
    },
    "messages": {"messages": [*MESSAGES, {"role": "assistant", "content": ANSWER}]},
    "alpaca": {"instruction": ASKED, "input": "", "output": ANSWER},
    "preference": {
        "conversations": [{"from": "human", "value": ASKED}],
        "chosen": {"from": "gpt", "value": ANSWER},
    },
    "sharegpt": {"conversations": [{"from": "human", "value": ASKED}, {"from": "gpt", "value": ANSWER}]},
}
