"""Looking for text. This is not SQL, as DuckDB lowers some letters, such as a final sigma, in its own way."""

from collections.abc import Iterator
from typing import ClassVar

from regress_pipeline.checks.check import OnText, PythonCheck
from regress_pipeline.checks.findings import in_text
from regress_pipeline.checks.values import Term, Terms
from regress_pipeline.formats.differences import clip, show
from regress_pipeline.model.case import Case
from regress_pipeline.model.finding import Finding
from regress_pipeline.model.reply import Reply


class _Search(PythonCheck, OnText):
    ignores_case: ClassVar[bool] = False

    def _missing(self, terms: list[str], reply: Reply) -> list[str]:
        fold = str.lower if self.ignores_case else str
        text = fold(reply.output)
        return [term for term in terms if fold(term) not in text]


def _listed(terms: list[str]) -> str:
    return clip(", ".join(map(show, terms)), 200)


class Contains(_Search):
    type_name = "contains"

    value: Term

    def findings(self, case: Case, reply: Reply) -> Iterator[Finding]:
        if self._missing([self.value], reply):
            sentence = f"no {show(self.value)} in {show(reply.output)}"
            yield in_text("text-missing", sentence, reply, [self.value])


class ContainsAll(_Search):
    type_name = "contains-all"

    value: Terms

    def findings(self, case: Case, reply: Reply) -> Iterator[Finding]:
        if missing := self._missing(self.value, reply):
            yield in_text("text-missing", f"no {_listed(missing)} in {show(reply.output)}", reply, missing)


class ContainsAny(_Search):
    type_name = "contains-any"

    value: Terms

    def findings(self, case: Case, reply: Reply) -> Iterator[Finding]:
        if self._missing(self.value, reply) == self.value:
            sentence = f"none of {_listed(self.value)} in {show(reply.output)}"
            yield in_text("alternatives-missing", sentence, reply, self.value)


class IContains(Contains):
    type_name = "icontains"
    ignores_case = True


class IContainsAll(ContainsAll):
    type_name = "icontains-all"
    ignores_case = True


class IContainsAny(ContainsAny):
    type_name = "icontains-any"
    ignores_case = True
