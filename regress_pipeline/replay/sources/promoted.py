"""The baseline of record, answering the cases that still ask what it was asked."""

from functools import cached_property

from msgspec.structs import replace

from regress_pipeline.config.project import Project
from regress_pipeline.datasets.versions.golden_set import GoldenSet
from regress_pipeline.errors import RegressError, plural, some
from regress_pipeline.formats import jsontext
from regress_pipeline.model.case import Case
from regress_pipeline.model.reply import Reply
from regress_pipeline.privacy.screen import Screen, restored, screen_of
from regress_pipeline.replay.baseline import Line, PromotedBaseline
from regress_pipeline.replay.client.prices import cost_of
from regress_pipeline.replay.sources.source import ReplySource
from regress_pipeline.storage.files import read_text


def originals_for(project: Project, screen: Screen, case: Case, line: Line) -> dict[str, str]:
    """The values of a line's stand-ins, where the case or its route gives them: a check may ask for one."""
    route = project.config.route(case.route)
    file = route.system_file and project.resolve(route.system_file)
    found = screen.originals_in((case, route, read_text(file) if file and file.is_file() else None))
    return {stand_in: found[stand_in] for stand_in in line.stand_ins if stand_in in found}


class PromotedSource(ReplySource):
    def __init__(self, project: Project, record: PromotedBaseline, golden: GoldenSet) -> None:
        self.record, header = record, record.header
        self._project, self._cases = project, golden.cases
        unchanged = golden.content_hash == header.content_hash
        self.lines: dict[str, Line] = {
            case.id: line
            for case in golden.cases
            if (line := record.lines.get(case.id))
            and (saved := header.routes.get(case.route))
            and (unchanged or (saved.question(case) == line.asked and line.was_served(saved.results(case))))
            and not (project.config.referee_of(case.route) and _is_fragment(line, case))
        }
        self._params = {
            route: jsontext.dumps(saved.sent_params) if saved.entry.is_live else None
            for route, saved in header.routes.items()
        }
        self._new, self._version = len(golden.cases) - len(self.lines), golden.version
        unpriced = {
            c.route for c in golden.cases if c.id in self.lines and self.lines[c.id].samples[0][2] is None
        }
        targets = {route: header.routes[route].target(project) for route in sorted(unpriced)}
        self._priced_since = {route: target for route, target in targets.items() if target.entry.price}

    @cached_property
    def _screen(self) -> Screen:
        return screen_of(self._project, self._cases)

    @cached_property
    def _originals(self) -> dict[str, dict[str, str]]:
        """For each case whose line has stand-ins."""
        return {
            case.id: originals_for(self._project, self._screen, case, line)
            for case in self._cases
            if (line := self.lines.get(case.id)) and line.stand_ins
        }

    def alike(self, case: Case, reply: Reply) -> Reply:
        """Another reply, with the stand-ins that stay in the record's, so that equal answers stay equal."""
        if (originals := self._originals.get(case.id)) is None:
            return reply
        staying = set(self.lines[case.id].stand_ins) - originals.keys()
        return self._screen.swapped(reply, staying)[0] if staying else reply

    async def reply(self, case: Case, sample: int) -> Reply:
        reply = self.lines[case.id].reply(sample, self._params[case.route])
        reply = restored(reply, self._originals.get(case.id, {}))
        if reply.cost_usd is None and (target := self._priced_since.get(case.route)):
            tokens = {"input_tokens": reply.input_tokens, "output_tokens": reply.output_tokens}
            usage = {kind: count for kind, count in tokens.items() if count is not None}
            return replace(reply, cost_usd=cost_of(target.entry, target.model, usage))
        return reply

    def require_tools(self, case: Case) -> None:
        """The usual advice, to add the tool to the route, would not reach the saved request."""
        header = self.record.header
        saved = header.routes.get(case.route)
        if case.id in self.lines or not (saved and saved.is_served_tools and case.expect.tools):
            return
        if missing := case.lacking_tools(saved.request(case).tools):
            which = f"{header.model} --dataset {header.dataset}"
            raise RegressError(
                f"Case {case.id} expects a tool that the baseline of record was not offered: "
                f"{some(missing)}. With it under routes.{case.route}.tools, run `regress compare {which}`, "
                f"then `regress promote {which}`."
            )

    def samples_held(self, case: Case) -> int:
        return len(self.lines[case.id].samples)

    def fingerprint(self) -> object:
        prices = {route: t.entry.model_dump(include={"price"}) for route, t in self._priced_since.items()}
        more = [*filter(None, [prices, self._originals])]
        return [self.record.hash, *more] if more else self.record.hash

    def notes(self) -> list[str]:
        if not self._new:
            return []
        return [
            f"The baseline of record, from {self.record.header.dataset}, lacks {plural(self._new, 'case')}, "
            "so its saved request was sent again. "
            f"`regress promote {self.record.header.model} --dataset {self._version}` completes it."
        ]


def _is_fragment(line: Line, case: Case) -> bool:
    """Whether a turn stopped that a stand-in could now play on. Its fragment would flatter any candidate."""
    calls = case.logged_calls
    is_whole = bool(calls) and all(call.has_result for call in calls)
    return is_whole and any(reply.stopped for reply in line.replies)
