"""The security codes of payment cards. Three digits can be anything, so one counts only beside its label."""

from collections.abc import Iterator, Mapping

from regress_pipeline.privacy.kinds.base import Kind, Mention
from regress_pipeline.privacy.passage import Passage, find_all, pattern

_CODE = pattern(r"(?<![0-9.]) [0-9]{3,4} (?! [0-9] | [./][0-9] )")
_NAMED = pattern(r"""
    \b (?: cv[vcn] 2? | csc | (?: security | card [ ] verification ) [ ] (?: code | value | number ) )
    (?: \W+ (?: code | number | is | was ) )* \W* $
""")


class Cvvs(Kind):
    name = "cvv"

    def detect(self, passage: Passage) -> Iterator[Mention]:
        folded = (passage.key + passage.text).lower()
        has_label = any(word in folded for word in ("cv", "csc", "security", "verification"))
        for match in find_all(_CODE, passage.text) if has_label else []:
            if _NAMED.search(passage.before(match.start())):
                yield Mention(*match.span(), match[0])

    def find_again(self, passage: Passage, aliases: Mapping[str, str]) -> Iterator[Mention]:
        return iter(())

    def stand_in(self, value: str, draw: int) -> str:
        return f"{'9' * (len(value) - 2)}{draw % 100:02}"

    def is_stand_in(self, value: str) -> bool:
        return set(value[:-2]) == {"9"}
