from collections.abc import Callable

from pydantic import Field

from regress_pipeline.checks.check import Score, Subject
from regress_pipeline.checks.judges.kinds import Blocks, ModelCheck, expected
from regress_pipeline.config.section import Share, Texts
from regress_pipeline.model.case import Case
from regress_pipeline.model.finding import Finding
from regress_pipeline.model.reference import reference_of

_ROUNDING = 1e-6


class Similar(ModelCheck):
    """The cosine similarity of the output to any `value`, or else to the expected output, is high enough."""

    type_name = "similar"
    embeddings = True

    value: Texts | None = Field(default=None, min_length=1)
    threshold: Share = 0.8

    @property
    def uses_expected_output(self) -> bool:
        return not self.value

    def applies(self, case: Case) -> bool:
        return bool(self.value) or not reference_of(case).is_disliked

    def standard(self, case: Case) -> Blocks:
        return {f"reference_{n}": text for n, text in enumerate(self.value or [expected(case)])}

    def score(self, subject: Subject, similarities: Callable[[str, list[str]], list[float]]) -> Score:
        best = max(similarities(subject.reply.output, list(self.standard(subject.case).values())))
        reason = f"similarity {best:.3f}; the threshold is {self.threshold:g}"
        return Score.of(
            best >= self.threshold - _ROUNDING, Finding("low-score", reason, self.threshold, best)
        )
