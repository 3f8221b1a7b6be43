"""The baseline of record: a model's request and its replies, committed, and never bought again.

It is `data/baselines/<version>.jsonl`: a header, then a line for each case, sorted so that it diffs well.
"""

from collections.abc import Iterable, Sequence
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Self

from msgspec import Struct
from pydantic import BaseModel, Field, NonNegativeInt, field_serializer, model_validator

from regress_pipeline.config.models import ModelConfig
from regress_pipeline.config.project import Project
from regress_pipeline.datasets.versions.catalogue import Version
from regress_pipeline.errors import RegressError, some, with_fix
from regress_pipeline.formats import jsontext
from regress_pipeline.formats.jsonl import can_be_read, read_objects, validated
from regress_pipeline.model.case import Case
from regress_pipeline.model.conversation import ToolCall
from regress_pipeline.model.reply import Reply
from regress_pipeline.model.stored import stop_fields, transcript_of
from regress_pipeline.model.transcript import Round, StopKind
from regress_pipeline.replay.providers.catalog import api_of
from regress_pipeline.replay.providers.endpoint import without_credentials
from regress_pipeline.replay.target import Target
from regress_pipeline.storage.files import file_hash, write_text
from regress_pipeline.storage.versions import require_known

FORMAT = 2

_RESTORE = "Restore the record from version control, or remove it and promote the baseline again."
_ENDPOINT = {
    "provider",
    "api",
    "base_url",
    "headers",
    "region",
    "project",
    "function",
    "path",
    "column",
    "url",
    "body",
}


class SavedRequest(Target, frozen=True):
    """What the model was asked on one route, apart from whatever regress.yaml says later."""

    files: str | None = None
    """A hash of a `recorded` model's file."""
    identity: str | None = None
    """A hash of all that decides a live model's reply beside the request."""

    @classmethod
    def of(cls, project: Project, target: Target) -> Self:
        entry, files, identity = target.entry, None, None
        if entry.path is not None:
            files = file_hash(project.resolve(entry.path))[:16]
        elif entry.is_live:
            identity = jsontext.digest(api_of(project.root, entry).identity)[:16]
        saved = without_credentials(entry).model_copy(update={"routes": {}, "params": {}, "model": None})
        asked = {key: getattr(target, key) for key in Target.model_fields} | {"entry": saved}
        return cls(**asked, files=files, identity=identity)

    @property
    def is_served_tools(self) -> bool:
        """Its tool calls are answered from the case."""
        return self.entry.is_live and not self.entry.is_an_app

    def same_as(self, other: Self) -> bool:
        """Whatever its name, concurrency or price."""
        ours, theirs = (
            [_endpoint(r.entry), r.identity, r.files, r.model, r.params, r.wording] for r in (self, other)
        )
        return ours == theirs

    def target(self, project: Project) -> Target:
        """With today's credentials and limits, where the entry still names the same endpoint."""
        today = project.config.models.get(self.name)
        if today is not None and (today.adapt or any(own.api for own in today.routes.values())):
            today = today.model_copy(update={"api": self.entry.api})
        same = today is not None and _endpoint(without_credentials(today)) == _endpoint(self.entry)
        if today is None or not same:
            return self
        own_price = today.price if (today.model or self.name) == self.model else self.entry.price
        return self.model_copy(update={"entry": today.model_copy(update={"price": own_price})})

    def question(self, case: Case) -> str:
        """A hash of what a case asks, and not of what it expects. Records hold it, so it can never change."""
        asked: list[object] = [case.input, case.vars]
        if self.entry.is_live:
            request = self.request(case)
            tools = [tool.model_dump(exclude_none=True) for tool in request.tools]
            asked = [request.message, request.system, tools, *[case.vars] * bool(self.entry.url)]
        asked += [turn.input for turn in case.logged_turns]
        return jsontext.digest([case.route, [message.as_json() for message in case.history], asked])[:12]

    def results(self, case: Case) -> dict[str, list[str]]:
        """A tool's result is part of what the model reads, though it stands under `expect`."""
        results: dict[str, list[str]] = {}
        calls = (case.expect.tools or []) if self.is_served_tools else []
        for call in sorted(calls, key=lambda call: call.round or 0):
            result = jsontext.digest([call.has_result, call.result])[:8]
            results.setdefault(jsontext.digest([call.name, call.args])[:8], []).append(result)
        return results


def _endpoint(entry: ModelConfig) -> dict[str, Any]:
    return entry.model_dump(include=_ENDPOINT)


_KEPT_FACTS = ("answered_by", "promoted_text", "promoted_fault", "context")

StoredSample = tuple[NonNegativeInt, float | None, float | None, int | None, int | None]
"""Its place in `replies`, then latency_ms, cost_usd, input_tokens and output_tokens."""


class DistinctReply(BaseModel, defer_build=True):
    output: str
    tool_calls: list[ToolCall] = Field(default_factory=list)
    unfinished: str | None = None
    stopped: str | None = None
    stop: StopKind | None = None
    unreached_round: int | None = None
    answered_by: str | None = None
    tool_rounds: list[Round] = Field(default_factory=list)
    promoted_text: str | None = None
    promoted_fault: str | None = None
    context: str | None = None

    @classmethod
    def of(cls, reply: Reply) -> Self:
        transcript = reply.transcript
        return cls(
            output=transcript.output,
            tool_calls=[call.bare for call in transcript.tool_calls],
            tool_rounds=list(transcript.rounds[:-1]) if transcript.has_results else [],
            **stop_fields(transcript),
            **{name: getattr(reply, name) for name in _KEPT_FACTS},
        )

    def as_reply(self, **facts: Any) -> Reply:
        transcript = transcript_of(vars(self), self.tool_calls, self.tool_rounds)
        return Reply(transcript, **{name: getattr(self, name) for name in _KEPT_FACTS}, **facts)

    @field_serializer("tool_rounds")
    def _whole(self, rounds: list[Round]) -> list[dict[str, Any]]:
        """The file leaves defaults out, but a result of null is not the same as no result."""
        return [played.as_json() for played in rounds]


class Line(BaseModel, defer_build=True):
    """One case's samples. A reply that was given several times stands once."""

    id: str
    asked: str
    replies: list[DistinctReply]
    samples: Annotated[list[StoredSample], Field(min_length=1)]
    route: str | None = None
    """Given where the route had a parser."""
    source: str | None = None
    bought_in: str | None = None
    """Of the first sample."""
    results: dict[str, list[str]] = Field(default_factory=dict)
    """By a hash of each call that the case expected, hashes of the results that the tool loop could serve."""
    stand_ins: list[str] = Field(default_factory=list)
    """Those that took the place of personal data in its replies."""

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if max(sample[0] for sample in self.samples) >= len(self.replies):
            raise ValueError("has a sample without its reply.")
        return self

    @classmethod
    def of(cls, case_id: str, asked: str, results: dict[str, list[str]], replies: Sequence[Reply]) -> Self:
        distinct: dict[str, DistinctReply] = {}
        samples: list[StoredSample] = []
        for reply in replies:
            distinct_reply = DistinctReply.of(reply)
            text = distinct_reply.model_dump_json()  # As text, where true is not 1.
            distinct.setdefault(text, distinct_reply)
            figures = (
                _short(reply.latency_ms),
                _short(reply.cost_usd),
                reply.input_tokens,
                reply.output_tokens,
            )
            samples.append((list(distinct).index(text), *figures))
        return cls(
            id=case_id,
            asked=asked,
            replies=list(distinct.values()),
            samples=samples,
            source=replies[0].source,
            bought_in=replies[0].bought_in,
            results=results,
        )

    def was_served(self, results: dict[str, list[str]]) -> bool:
        """No call has another result now. Calls may come and go, as `regress accept` rewrites them."""
        pairs = (zip(then, results.get(call, ()), strict=False) for call, then in self.results.items())
        return all(then == now for pair in pairs for then, now in pair)

    def reply(self, sample: int, params: str | None) -> Reply:
        place, latency_ms, cost_usd, input_tokens, output_tokens = self.samples[sample]
        return self.replies[place].as_reply(
            latency_ms=latency_ms,
            cost_usd=cost_usd,
            input_tokens=input_tokens,
            output_tokens=output_tokens,
            bought_in=self.bought_in,
            params=params,
            source=self.source,
        )


def _short(figure: float | None) -> float | None:
    return None if figure is None else float(f"{figure:.12g}")


class Header(BaseModel, defer_build=True):
    format: int
    dataset: str
    model: str
    promoted_on: date
    grounds: str
    """Why it could be promoted."""
    reason: str | None = None
    cases: int
    content_hash: str
    routes: dict[str, SavedRequest]


class PromotedBaseline(Struct, frozen=True):
    header: Header
    lines: dict[str, Line]
    hash: str

    @property
    def generations(self) -> dict[str, str]:
        """By request, the generation that its samples came from."""
        sources = (line.source.partition(".") for line in self.lines.values() if line.source)
        return {request: generation for request, _, generation in sources if generation}


def promoted_baseline(project: Project, version: str) -> PromotedBaseline | None:
    """The record that says what a version's baseline is: one that it inherits, or else the newest of all."""
    if inherited := _inherited(project, version):
        return inherited
    places = {name: place for place, name in enumerate(project.config.datasets)}
    records = (
        _read(project, path) for path in sorted(project.record_file(version).parent.glob("[!.]*.jsonl"))
    )
    return max(records, key=lambda r: (r.header.promoted_on, places.get(r.header.dataset, -1)), default=None)


def _inherited(project: Project, version: str) -> PromotedBaseline | None:
    """A version's own record, or else that of the nearest version that it extends."""
    paths = map(project.record_file, reversed(project.config.lineage(version)))
    return next((_read(project, path) for path in paths if path.exists()), None)


def write_baseline(path: Path, header: Header, lines: Iterable[Line]) -> None:
    parts: dict[str, BaseModel] = {"the request": header}
    parts |= {f"case {line.id}": line for line in sorted(lines, key=lambda line: line.id)}
    texts = {name: part.model_dump_json(exclude_defaults=True) for name, part in parts.items()}
    if unfit := [name for name, text in texts.items() if not can_be_read(text)]:
        raise RegressError(
            f"Too long or too deeply nested for a baseline of record: {some(unfit)}. "
            "Nothing was promoted. Limit the model's output, or leave the case out."
        )
    write_text(path, "".join(text + "\n" for text in texts.values()))


def _read(project: Project, path: Path) -> PromotedBaseline:
    try:
        (number, first), *rest = list(read_objects(path)) or [(1, {})]
    except RegressError as error:
        raise with_fix(error, _RESTORE) from None
    require_known(path, first.get("format"), FORMAT)
    try:
        header = validated(f"{path}:{number}", first, Header)
        lines = [validated(f"{path}:{number}", line, Line) for number, line in rest]
    except RegressError as error:
        raise with_fix(error, _RESTORE) from None
    by_id = {line.id: line for line in lines}
    if not len(by_id) == len(lines) == header.cases:
        raise RegressError(f"{path}: has {len(lines)} lines for its {header.cases} cases. {_RESTORE}")
    record = PromotedBaseline(header, by_id, file_hash(path))
    if header.format < FORMAT:
        from regress_pipeline.storage.migrations.records import upgraded

        return upgraded(project, record)
    return record


def with_record(project: Project, version: Version) -> Version:
    """A dataset version's listing, with its baseline of record if it has one."""
    try:
        record = _inherited(project, version.version)
    except RegressError as error:
        return version.model_copy(update={"problem": version.problem or str(error)})
    found = (
        {"baseline_of_record": record.header.model, "record_from": record.header.dataset} if record else {}
    )
    return version.model_copy(update=found)
