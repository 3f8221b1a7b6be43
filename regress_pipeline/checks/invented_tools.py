"""Cases where production's answer is no guide: it called a tool that it lacked, or got a thumbs-down."""

from collections.abc import Iterator

from regress_pipeline.checks.check import PythonCheck
from regress_pipeline.model.case import Case
from regress_pipeline.model.diff import TOOL_OFFERED
from regress_pipeline.model.finding import Finding
from regress_pipeline.model.reference import reference_of
from regress_pipeline.model.reply import Reply


class ToolOffered(PythonCheck):
    """The built-in row of such a case: the reply has text or calls, and calls only what was offered."""

    type_name = TOOL_OFFERED
    reads_final_text = False

    offered: list[str]

    def findings(self, case: Case, reply: Reply) -> Iterator[Finding]:
        called = [call.name for call in reply.tool_calls]
        brings_its_own = reference_of(case).is_disliked and not self.offered  # As a service does.
        if not brings_its_own and (invented := sorted(set(called).difference(self.offered))):
            sentence = f"called {', '.join(invented)}, which was not offered"
            yield Finding("unoffered-call", sentence, self.offered, called)
        elif not (called or reply.output.strip()):
            yield Finding("empty", "the reply is empty")
