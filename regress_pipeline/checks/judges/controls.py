"""Controls: questions to the referee whose answer is known, which show whether it can tell replies apart.

Each pairs the reply to a case with the reply to another. Production may be wrong, so the referee need not
accept the case's own reply. It must reject the other.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import islice, zip_longest
from typing import NamedTuple

from regress_pipeline.checks.judges.referee import Hearing
from regress_pipeline.formats import jsontext
from regress_pipeline.model.case import Case
from regress_pipeline.model.reply import Reply

_CONTROLS = 8
_CONSIDERED = 24
"""Cases of each route."""
_RARE = 2
"""A term that more of those cases have tells nothing about any one."""
_TERMS_OF_A_SUBJECT = 8
_TERM = re.compile(r"\w{3,}|\d+")


class _Answered(NamedTuple):
    case: Case
    reply: Reply
    said: frozenset[str]
    """The reply's terms."""
    given: frozenset[str]
    """The terms of the question, and of what the tools gave."""


def controls(cases: Sequence[Case], reply_to: Callable[[Case], Reply | None]) -> list[Hearing]:
    """Spread over the routes, with the wrong reply first in every other one. The `new` reply is that one."""
    by_route: dict[str, list[_Answered]] = defaultdict(list)
    for case in sorted(cases, key=lambda case: jsontext.digest(case.id)):
        if len(by_route[case.route]) < _CONSIDERED and (reply := reply_to(case)):
            by_route[case.route].append(_answered(case, reply))
    everywhere = [each for own in by_route.values() for each in own[:_RARE]]
    spread = zip_longest(*(_pairs(by_route[route], everywhere) for route in sorted(by_route)))
    chosen = islice((pair for pairs in spread for pair in pairs if pair), _CONTROLS)
    return [
        Hearing(own.case, other.reply, own.reply, new_first=number % 2 == 0)
        for number, (own, other) in enumerate(chosen)
    ]


def _answered(case: Case, reply: Reply) -> _Answered:
    calls = reply.tool_calls
    said = [reply.transcript.text, *(call.args for call in calls)]
    given = [case.question, *(m.content for m in case.history), *(call.result for call in calls)]
    terms = (_TERM.findall(" ".join(map(jsontext.as_text, texts)).casefold()) for texts in (said, given))
    return _Answered(case, reply, *map(frozenset, terms))


def _pairs(own: Sequence[_Answered], elsewhere: Sequence[_Answered]) -> Iterator[tuple[_Answered, _Answered]]:
    """A route whose replies could all be right for one another, such as labels, borrows from the others."""
    borrowed = [each for each in elsewhere if own and each.case.route != own[0].case.route]
    holders = Counter(term for each in (*own, *borrowed) for term in each.said | each.given)
    used: Counter[str] = Counter()
    for one in own:
        for others in (own, borrowed):
            distances = {n: far for n, other in enumerate(others) if (far := _distance(one, other, holders))}
            if distances:
                other = others[max(distances, key=lambda n: (-used[others[n].case.id], distances[n]))]
                used[other.case.id] += 1
                yield one, other
                break


def _distance(one: _Answered, other: _Answered, holders: Counter[str]) -> float:
    """The share of the other's reply that has nothing to do with this case. It is 0 unless that is plain."""
    alien = {term for term in other.said - one.said - one.given if holders[term] <= _RARE}
    is_particular = any(term in other.given or term.isdecimal() for term in alien)
    is_plain = is_particular or len(alien) >= _TERMS_OF_A_SUBJECT
    asks_alike = (other.case.question, other.case.attached) == (one.case.question, one.case.attached)
    return len(alien) / len(other.said) if is_plain and not asks_alike else 0
