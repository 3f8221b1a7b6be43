"""The rows that the suite adds by itself. They are no types that users list."""

from collections.abc import Iterator

from regress_pipeline.checks.check import PythonCheck, SqlCheck
from regress_pipeline.model.case import Case
from regress_pipeline.model.diff import COMPLETED, TOOL_OFFERED
from regress_pipeline.model.finding import Finding
from regress_pipeline.model.reference import reference_of
from regress_pipeline.model.reply import Reply


class Completed(SqlCheck):
    """The reply was not cut short, filtered or refused, and has text or a call. It makes no case checked."""

    type_name = COMPLETED
    reads_final_text = False
    reads_raw_text = True

    may_be_empty: bool

    sql = r"""
        select
            subject,
            unfinished,
            coalesce(
                unfinished,
                if(
                    len(tool_names) = 0 and not regexp_matches(text, '\S')
                    and not (options ->> 'may_be_empty')::boolean,
                    'the reply is empty',
                    null
                )
            ) as reason,
            reason is null as passed
        from subjects
    """
    finding = "{kind: if(unfinished is null, 'empty', 'unfinished'), actual: unfinished}"


class ToolOffered(PythonCheck):
    """The reply has text or calls, and calls only what was offered.

    It is for a case where production's answer is no guide: it called a tool that it lacked, or was disliked.
    """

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
