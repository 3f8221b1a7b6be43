"""Which of a route's tools change nothing. A doubtful one is taken for a write, whose calls are compared."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from regress_pipeline.errors import plural, some
from regress_pipeline.formats import jsontext
from regress_pipeline.formats.commented import Commented
from regress_pipeline.grouping import grouped
from regress_pipeline.model.case import Case
from regress_pipeline.model.conversation import ToolCall
from regress_pipeline.model.tool_names import by_description, by_name

_MOST_WITHOUT_RESULTS = 20
"""Where no call has a result, turns end at their calls. Such a route may have other tools in every turn."""
_MOST_NAMED = 12
_RECEIPT = re.compile(
    r"\W*((status|result|message)\W+)?"
    r"((ok|success|done)(\W+true)?\W*$|(created|updated|deleted|saved|sent)(\W+true\b|\W*$))",
    re.IGNORECASE,
)
"""A result that says only that something was done."""


class ToolKinds(NamedTuple):
    look_ups: list[Commented]
    """Each name with its evidence."""
    writes: list[str]
    doubtful: list[str]


def tool_kinds(cases: Sequence[Case], annotated: Mapping[str, bool]) -> ToolKinds:
    """`annotated` says of some tools whether their logged definitions call them read-only."""
    descriptions = {tool.name: tool.description for case in cases for tool in case.tools or []}
    uses = Counter(tool.name for case in cases for tool in case.tools or [])
    calls = grouped((call.name, call) for case in cases for call in case.expect.tools or [])
    uses.update({name: len(own) for name, own in calls.items()})
    kinds = ToolKinds([], [], [])
    for name, _ in uses.most_common():
        signs = _signs(name, descriptions.get(name), annotated.get(name), calls[name])
        if signs and all(signs.values()):
            seen = plural(len(calls[name]), "drawn call")
            kinds.look_ups.append(Commented(name, f"{', '.join(signs)}; {seen}"))
        else:
            (kinds.writes if signs else kinds.doubtful).append(name)
    if not any(call.has_result for own in calls.values() for call in own):
        del kinds.look_ups[_MOST_WITHOUT_RESULTS:]
    kinds.look_ups.sort(key=lambda each: each.value)
    return kinds


def read_only(kinds: ToolKinds, *, refereed: bool) -> dict[str, Commented]:
    """A route's key. Without a referee nothing would read a look-up that changed, so it is only suggested."""
    if not (kinds.look_ups or (refereed and kinds.doubtful)):
        return {}
    note = (
        "These tools seem to change nothing, so a model may add, drop or reorder calls to them."
        if refereed
        else "These tools seem to change nothing. Uncomment this to allow further calls to them."
    )
    note += f" Writes: {some(sorted(kinds.writes), _MOST_NAMED)}." * bool(kinds.writes)
    if kinds.doubtful:
        note += f" Taken for writes, as nothing shows otherwise: {some(sorted(kinds.doubtful), _MOST_NAMED)}."
    return {"read_only": Commented(kinds.look_ups, note, suggested=not refereed)}


def _signs(
    name: str, description: str | None, annotated: bool | None, calls: list[ToolCall]
) -> dict[str, bool]:
    """Each sign in words, and whether it speaks for a look-up. An annotation outranks all but a hand-off."""
    named = by_name(name)
    if annotated is not None and not (named and named.kind == "hand-off"):
        return {"annotated as read-only": annotated}
    guesses = {"name": named, "description": by_description(description or "")}
    signs = {
        f"`{guess.word}` in its {where}": guess.kind == "look-up" for where, guess in guesses.items() if guess
    }
    results = [jsontext.as_text(call.result) for call in calls if call.has_result]
    is_a_note = named is not None and named.word in ("think", "reason", "reflect")
    if is_a_note:  # It may be described as adding to a log, and answers only that it did.
        return {"it only thinks": True}
    if results and all(map(_RECEIPT.match, results)):
        signs["its results are receipts"] = False
    return signs
