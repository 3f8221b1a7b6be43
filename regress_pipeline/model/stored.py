"""A reply as flat fields, the way that Parquet files, DuckDB and the baseline of record hold it."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from regress_pipeline.formats import jsontext
from regress_pipeline.model.conversation import ToolCall
from regress_pipeline.model.reply import Reply
from regress_pipeline.model.sample import Sample
from regress_pipeline.model.transcript import Round, Stop, Transcript

PLACE_COLUMNS = {
    "case_id": "string",
    "route": "string",
    "side": "string",
    "model": "string",
    "sample": "int32",
}
REPLY_COLUMNS = PLACE_COLUMNS | {
    "output": "string",
    "tool_names": "string[]",
    "tool_calls": "string",
    "latency_ms": "float64",
    "cost_usd": "float64",
    "input_tokens": "int64",
    "output_tokens": "int64",
    "error": "string",
    "unfinished": "string",
    "stopped": "string",
    "stop": "string",
    "unreached_round": "int64",
    "answered_by": "string",
    "bought_in": "string",
    "params": "string",
    "source": "string",
    "transcript": "string",
    "promoted_text": "string",
    "promoted_fault": "string",
    "context": "string",
}
_FACTS = [name for name in Reply.__struct_fields__ if name != "transcript"]


def stop_fields(transcript: Transcript) -> dict[str, Any]:
    stop = transcript.stop
    return {
        "unfinished": transcript.unfinished,
        "stopped": transcript.stopped,
        "stop": stop.kind if stop and transcript.stopped else None,
        "unreached_round": transcript.unreached_round,
    }


def transcript_of(
    stored: Mapping[str, Any], calls: Sequence[ToolCall], played: Sequence[Round]
) -> Transcript:
    """From the output and the `stop_fields`, all the calls, and the earlier rounds where those are kept."""
    stop = None
    if stored["unfinished"] is not None:
        stop = Stop("unfinished", stored["unfinished"])
    elif stored["stopped"] is not None:
        stop = Stop(stored["stop"] or "changed", stored["stopped"], stored["unreached_round"])
    rest = Transcript.of(stored["output"], calls[sum(len(each.tool_calls) for each in played) :], stop)
    return Transcript([*played, *rest.rounds], stop) if played else rest


def place_of(sample: Sample) -> dict[str, Any]:
    return {
        "case_id": sample.case.id,
        "route": sample.case.route,
        "side": sample.side,
        "model": sample.model,
        "sample": sample.number,
    }


def reply_row(sample: Sample) -> dict[str, Any]:
    """The calls stand without their results, which are in `transcript`."""
    reply, transcript, calls = sample.reply, sample.transcript, sample.reply.tool_calls
    has_rounds = transcript.has_results
    return {
        **place_of(sample),
        **{name: getattr(reply, name) for name in _FACTS},
        **stop_fields(transcript),
        "output": transcript.output,
        "tool_names": [call.name for call in calls],
        "tool_calls": jsontext.dumps([call.bare.as_json() for call in calls]) if calls else "[]",
        "transcript": jsontext.dumps([each.as_json() for each in transcript.rounds]) if has_rounds else None,
    }


def reply_in(row: Mapping[str, Any]) -> Reply:
    calls = _calls(json.loads(row["tool_calls"])) if row["tool_names"] else []
    rounds = json.loads(row["transcript"])[:-1] if row["transcript"] else []
    played = [Round(each["text"], _calls(each["tool_calls"]), each.get("user")) for each in rounds]
    return Reply(transcript_of(row, calls, played), *[row[name] for name in _FACTS])


def _calls(stored: list[dict[str, Any]]) -> list[ToolCall]:
    return [ToolCall.model_validate(call) for call in stored]
