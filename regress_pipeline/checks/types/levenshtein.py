from collections.abc import Iterator
from dataclasses import replace

from pydantic import NonNegativeFloat

from regress_pipeline.checks.check import OnText, PythonCheck
from regress_pipeline.checks.findings import changed
from regress_pipeline.checks.values import Term
from regress_pipeline.formats.differences import Difference
from regress_pipeline.model.case import Case
from regress_pipeline.model.finding import Finding
from regress_pipeline.model.reply import Reply


class Levenshtein(PythonCheck, OnText):
    """The output is at most `threshold` edits from `value`. DuckDB would count bytes, not characters."""

    type_name = "levenshtein"

    value: Term
    threshold: NonNegativeFloat = 5

    def findings(self, case: Case, reply: Reply) -> Iterator[Finding]:
        from rapidfuzz.distance.Levenshtein import distance

        # The cutoff keeps the work linear in the length of the texts.
        most = int(min(self.threshold, len(self.value) + len(reply.output)))
        if distance(self.value, reply.output, score_cutoff=most) > most:
            found = changed(Difference((), self.value, reply.output))
            yield replace(found, sentence=f"edit distance above {most}: {found.sentence}")
