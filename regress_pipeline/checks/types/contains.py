"""Looking for text. This is not SQL, as DuckDB lowers some letters, such as a final sigma, in its own way."""

from typing import ClassVar

from regress_pipeline.checks.check import OnText, PythonCheck
from regress_pipeline.checks.values import Term, Terms
from regress_pipeline.formats.differences import clip, show
from regress_pipeline.model.case import Case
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

    def failure(self, case: Case, reply: Reply) -> str | None:
        return (
            f"no {show(self.value)} in {show(reply.output)}" if self._missing([self.value], reply) else None
        )


class ContainsAll(_Search):
    type_name = "contains-all"

    value: Terms

    def failure(self, case: Case, reply: Reply) -> str | None:
        missing = self._missing(self.value, reply)
        return f"no {_listed(missing)} in {show(reply.output)}" if missing else None


class ContainsAny(_Search):
    type_name = "contains-any"

    value: Terms

    def failure(self, case: Case, reply: Reply) -> str | None:
        if self._missing(self.value, reply) == self.value:
            return f"none of {_listed(self.value)} in {show(reply.output)}"
        return None


class IContains(Contains):
    type_name = "icontains"
    ignores_case = True


class IContainsAll(ContainsAll):
    type_name = "icontains-all"
    ignores_case = True


class IContainsAny(ContainsAny):
    type_name = "icontains-any"
    ignores_case = True
