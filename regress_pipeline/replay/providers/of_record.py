"""The baseline of record, answering the cases that still ask what it was asked."""

from regress_pipeline.errors import plural
from regress_pipeline.golden.case import Case
from regress_pipeline.golden.dataset import GoldenSet
from regress_pipeline.replay.provider import Provider
from regress_pipeline.replay.record.file import BaselineRecord
from regress_pipeline.replay.record.lines import Line
from regress_pipeline.replay.reply import Reply
from regress_pipeline.storage import jsontext


class RecordProvider(Provider):
    def __init__(self, record: BaselineRecord, golden: GoldenSet) -> None:
        self.record, header = record, record.header
        unchanged = golden.content_hash == header.content_hash
        self.lines: dict[str, Line] = {
            case.id: line
            for case in golden.cases
            if (line := record.lines.get(case.id))
            and (saved := header.routes.get(case.route))
            and (unchanged or saved.question(case) == line.asked)
        }
        self._params = {
            route: jsontext.dumps(saved.as_target(saved.entry).sent_params) if saved.is_live else None
            for route, saved in header.routes.items()
        }
        self._new = len(golden.cases) - len(self.lines)

    async def reply(self, case: Case, sample: int) -> Reply:
        return self.lines[case.id].reply(sample, self._params[case.route])

    def samples_held(self, case: Case) -> int:
        return len(self.lines[case.id].samples)

    def fingerprint(self) -> object:
        return self.record.hash

    def notes(self) -> list[str]:
        if not self._new:
            return []
        return [
            f"The baseline of record, from {self.record.header.dataset}, lacks {plural(self._new, 'case')}, "
            "which were asked with its saved request. `regress promote` adds them to a record."
        ]
