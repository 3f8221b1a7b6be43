"""LangSmith's runs: the rows of an export or of the API, or a run with its children."""

from collections.abc import Iterator
from functools import partial

from regress_pipeline.logs.formats.call import Entry, ModelCall, NotChatError, ToolRun, read_call, tags_in
from regress_pipeline.logs.formats.values import Json, at, first, listed, mapping, name, seconds, structured

RANK = 35

_PARAMETERS = "extra.invocation_params"


def recognises(row: Json) -> bool:
    return "run_type" in row and ("inputs" in row or "trace_id" in row)


def entries(row: Json) -> Iterator[Entry]:
    kind = (name(row, "run_type") or "").lower()
    yield Entry(
        row,
        partial(_call, row, kind),
        trace=name(row, "trace_id"),
        span=name(row, "id"),
        parent=name(row, "parent_run_id"),
        fallback_route=None if kind == "llm" else name(row, "name"),  # A model's own name is its class.
        time=seconds(row.get("start_time")),
        tool_run=ToolRun(name(row, "name") or "", None, None) if kind == "tool" else None,
    )
    for child in listed(row.get("child_runs")):
        yield from entries(mapping(child))


def _call(run: Json, kind: str) -> ModelCall:
    if kind != "llm":
        raise NotChatError(embedding=kind == "embedding")
    request, response = structured(run.get("inputs")), structured(run.get("outputs"))
    if prompts := listed(at(request, "prompts")):
        request = prompts[0]
    if isinstance(response, dict) and response.keys() == {"output"}:  # How a value that is no dict is kept.
        response = response["output"]
    tools = first(run, f"{_PARAMETERS}.tools", f"{_PARAMETERS}.functions")
    call = read_call(request, response, tools=tools, settings=at(run, _PARAMETERS))
    call.model = call.model or name(
        run, "extra.metadata.ls_model_name", f"{_PARAMETERS}.model", f"{_PARAMETERS}.model_name"
    )
    call.tags = [tag for tag in tags_in(run.get("tags")) if not tag.startswith("seq:")]
    return call.timed(name(run, "id"), run.get("start_time"), run.get("end_time"))
