"""Cases that are tested in other groups than their routes: by behaviour, across routes, or by conversation.

On a route with a referee, gains offset losses. That is fair only where the losses are scattered.
"""

from collections.abc import Iterator, Sequence
from fractions import Fraction

from msgspec.structs import replace

from regress_pipeline.formats import jsontext
from regress_pipeline.gate.decision import Claim
from regress_pipeline.gate.evidence import Row
from regress_pipeline.grouping import grouped
from regress_pipeline.model.case import Case

SMALL_ROUTES = "the small routes together"
SMALL = 50
"""On fewer cases, the default `max_drop` is less than one case."""
_FEWEST_TO_TELL = 5
"""No fewer losses are beyond chance."""
_LONGEST_LABEL = 40


def behaviour_claims(claims: Sequence[Claim], cases: Sequence[Case]) -> Iterator[Claim]:
    """A behaviour may lose as many cases as its whole route may."""
    for claim in claims:
        if len(claim.row.changed) < _FEWEST_TO_TELL:
            continue
        members = grouped((name, c.id) for c in cases if c.id in claim.row.cases for name in _behaviours(c))
        groups = {
            name: own for name, own in members.items() if _FEWEST_TO_TELL <= len(own) < len(claim.row.cases)
        }
        for name, own in sorted(groups.items()):
            row = replace(claim.row.only(own), check=name)
            allowed = claim.tolerated / len(own)
            yield Claim(row, allowed, chosen_among=len(groups), is_behaviour=True, settled=claim.settled)


def _behaviours(case: Case) -> set[str]:
    """What production did, in words that follow "where production"."""
    found = {f"called {call.name}" for call in case.logged_calls}
    if case.expect.tools == []:
        found.add("called no tool")
    document = case.expect.json_value
    labels = document.items() if isinstance(document, dict) else [("", case.expected_text)]
    for name, label in labels:
        if isinstance(label, bool) or (isinstance(label, str) and 0 < len(label) <= _LONGEST_LABEL):
            found.add(f"gave {f'{name} ' * bool(name)}{jsontext.dumps(label)}")
    return found


def small_route_claims(claims: Sequence[Claim]) -> Iterator[Claim]:
    """Losses that could each be churn on a route of its own may be beyond that together."""
    by_check = grouped((claim.row.check, claim) for claim in claims if len(claim.row.cases) < SMALL)
    for check, small in by_check.items():
        if len(small) > 1:
            pairs = {case: pair for claim in small for case, pair in claim.row.cases.items()}
            allowed = sum((claim.tolerated for claim in small), Fraction()) / len(pairs)
            yield replace(small[0], row=Row(SMALL_ROUTES, check, False, pairs), allowed=allowed)


def conversation_of(cases: Sequence[Case]) -> dict[str, str]:
    """By case, for the turns that share one: the id that the log gave it, or else how it began."""
    found = {}
    for case in cases:
        if named := (case.model_extra or {}).get("conversation"):
            found[case.id] = jsontext.digest(named)
        elif said := [message.content for message in case.history if message.role == "user"]:
            found[case.id] = jsontext.digest([*said, case.input][:2])  # Many open with just a greeting.
    return found
