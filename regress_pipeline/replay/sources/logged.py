"""What production did, as a model that needs no calls."""

from regress_pipeline.model.answers import production_answer
from regress_pipeline.model.case import Case
from regress_pipeline.model.reply import Reply
from regress_pipeline.model.transcript import Stop, Transcript
from regress_pipeline.replay.sources.source import ReplySource

_NOT_LOGGED = "The case does not say what production answered. Give it an `expect`, or use a live model."


class LoggedSource(ReplySource):
    async def reply(self, case: Case, sample: int) -> Reply:
        answer = production_answer(case)
        if case.expected_text is None and not (answer.output or answer.tool_calls or case.logged_turns):
            return Reply(error=_NOT_LOGGED)
        if case.stops_at_the_call and not answer.output:  # As a live model does, so that the two are alike.
            reason = f"the case has no result for {answer.tool_calls[-1].name}"
            answer = Transcript.of("", answer.tool_calls, Stop("no-result", reason, len(answer.rounds) - 1))
        return Reply(answer, source="the log")

    def samples_held(self, case: Case) -> int:
        return 1

    def fingerprint(self) -> object:
        return "the log"
