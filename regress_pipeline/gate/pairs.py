"""The pairs of replies behind each preference row, and their totals."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from regress_pipeline.config.schema import Config
from regress_pipeline.gate.evidence import Row
from regress_pipeline.gate.groups import SMALL, SMALL_ROUTES, conversation_of
from regress_pipeline.gate.policy import preference_rules
from regress_pipeline.gate.preference import PreferenceRule
from regress_pipeline.gate.statistics import paired_interval, sign_test
from regress_pipeline.model.case import Case
from regress_pipeline.model.diff import Preference
from regress_pipeline.model.pairs import JudgedPair
from regress_pipeline.model.rulings import PersonsRulings
from regress_pipeline.model.sample import Sample

Pairs = dict[tuple[str, str], dict[str, JudgedPair]]
"""By route and row, and then by case."""

_UNLIKELY = 0.05
_MOSTLY = 0.7


def read_pairs(samples: Iterable[Sample]) -> Pairs:
    pairs: Pairs = defaultdict(dict)
    for sample in samples:
        for outcome in sample.outcomes:
            if outcome.is_preference:
                own = pairs[sample.case.route, outcome.check]
                own |= {sample.case.id: outcome.pair} if outcome.pair else {}
    return dict(pairs)


def preferences_in(
    config: Config, cases: Sequence[Case], rows: Sequence[Row], pairs: Pairs, people: PersonsRulings
) -> dict[tuple[str, str], Preference]:
    """By route and row. Small routes, on which no result might fail, are also taken together."""
    advisory = {(row.route, row.check) for row in rows if row.advisory}
    rules, talks = preference_rules(config, cases, pairs.keys() - advisory), conversation_of(cases)
    found = {
        row: _preference(row, own, people, rules.get(row, PreferenceRule()), row in advisory, talks)
        for row, own in sorted(pairs.items())
    }
    for check in sorted({check for _, check in rules}):
        small = [row for row in rules if row[1] == check and len(pairs[row]) < SMALL]
        if len(small) > 1 and all(found[row].standing == "not behind" for row in small):
            together = {case: pair for row in small for case, pair in pairs[row].items()}
            rule = PreferenceRule(max(rules[row].max_drop for row in small))
            pooled = _preference((SMALL_ROUTES, check), together, people, rule, False, talks)
            found |= {(SMALL_ROUTES, check): pooled} if pooled.standing == "behind" else {}
    return found


def _preference(
    row: tuple[str, str],
    pairs: Mapping[str, JudgedPair],
    people: PersonsRulings,
    rule: PreferenceRule,
    advisory: bool,
    talks: Mapping[str, str],
) -> Preference:
    by_case = {case: result for case, pair in pairs.items() if (result := pair.result(people))}
    results = [(pairs[case], result) for case, result in by_case.items()]
    leads: Counter[str] = Counter()
    for case, result in by_case.items():
        leads[talks.get(case, case)] += (result == "win") - (result == "loss")
    conversations = sum(lead > 0 for lead in leads.values()), sum(lead < 0 for lead in leads.values())
    tally = Counter(result for _, result in results)
    wins, losses, judged = tally["win"], tally["loss"], len(results)
    low, high = paired_interval(losses, wins, judged) if judged else (-1, 1)
    asked = [pair.orders for pair in pairs.values() if pair.orders and len(pair.orders) > 1]
    checked = [
        (ruled[0], pair.judges_result)
        for pair in pairs.values()
        if (ruled := pair.persons_result(people)) and pair.orders
    ]
    # By who won and who was longer.
    decisive = Counter((result, pair.longer) for pair, result in results if result != "tie" and pair.longer)
    longer_won = decisive["win", "candidate"] + decisive["loss", "baseline"]
    return Preference(
        route=row[0],
        check=row[1],
        advisory=advisory,
        standing=rule.standing(wins, losses, judged, len(pairs), conversations),
        cases=len(pairs),
        wins=wins,
        ties=tally["tie"],
        losses=losses,
        win_rate=0.5 + (wins - losses) / (2 * judged) if judged else None,
        interval=(0.5 + low / 2, 0.5 + high / 2),
        asked=len(asked),
        order_mattered=sum(len(set(orders)) > 1 for orders in asked),
        longer_won=longer_won,
        shorter_won=decisive.total() - longer_won,
        length_could_explain=_length_could_explain(decisive, longer_won, wins, losses),
        ruled=len(checked),
        agreed=sum(person == judge for person, judge in checked),
    )


def _length_could_explain(decisive: Counter[Any], longer_won: int, wins: int, losses: int) -> bool:
    """One side leads, the longer reply mostly wins, and the other side holds its own where it is longer."""
    leads = sign_test(max(wins, losses), min(wins, losses)) < _UNLIKELY
    if losses > wins:
        holds_its_own = decisive["win", "candidate"] >= decisive["loss", "candidate"]
    else:
        holds_its_own = decisive["loss", "baseline"] >= decisive["win", "baseline"]
    return leads and longer_won >= _MOSTLY * decisive.total() > 0 and holds_its_own
