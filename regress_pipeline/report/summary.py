"""A run in plain words, for whoever must say "ship it". Every form of the report opens with this."""

from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec import Struct

from regress_pipeline.errors import dollars, plural, some
from regress_pipeline.formats.differences import clip
from regress_pipeline.model.diff import ALL_COMPARISONS, PREFERENCE, WORDS, ChangedCase, Diff, Habit, Rate
from regress_pipeline.report import causes, replies, rulings, tables

_MOST_LINES = 3
_SHIP = {
    "pass": "Yes.",
    "fail": "No.",
    "inconclusive": "Not yet: this run does not settle it.",
    "error": "Unknown: the run broke.",
}
_MEASURES = {ALL_COMPARISONS: "acceptable answers", WORDS: "replies with no fault in their words"}
_HABITS = {
    "length": "Characters of text",
    "code": "Has text set as code",
    "questions": "Ends on a question",
    "calls": "Tool calls in a turn",
    "hand-offs": "Hands over to someone else",
}


class Answer(Struct, frozen=True):
    question: str
    short: str
    lines: Sequence[str] = ()
    case: str | None = None
    example: dict[str, str] = {}
    """That case's question and its two replies, by label."""


def answers(diff: Diff) -> list[Answer]:
    """The five questions. A run that compared nothing has only the first."""
    reasons = list(_why_not(diff)) if diff.verdict == "fail" else []
    if rest := reasons[_MOST_LINES:]:
        reasons[_MOST_LINES:] = [f"The details have {plural(len(rest), 'more reason')}."]
    if diff.verdict == "pass":
        reasons = [f"Nothing that was checked got worse by more than you allow{tables.caveat(diff)}."]
    ship = Answer("Can we ship?", _SHIP[diff.verdict], reasons or diff.reasons)
    is_void = _errored(diff) == _size(diff) and not diff.regressed_cases
    return [ship] if is_void else [ship, _worse(diff), _better(diff), _cost(diff), _sureness(diff)]


def habits(diff: Diff) -> list[Answer]:
    """One for each, with its route in the place of a question."""
    shown = map(diff.shown_cases.__getitem__, diff.habit_examples)
    return [
        Answer(habit.route, _habit(habit), (), case.id, _example(diff, case))
        for habit, case in zip(diff.habits, shown, strict=True)
    ]


def habit_lines(diff: Diff) -> list[str]:
    """One for each route."""
    routes = dict.fromkeys(habit.route for habit in diff.habits)
    return [f"{r}: {' '.join(_habit(h) for h in diff.habits if h.route == r)}" for r in routes]


def _habit(habit: Habit) -> str:
    name, old, new = _HABITS.get(habit.habit, habit.habit.capitalize()), habit.baseline, habit.candidate
    if habit.habit == "length" and min(old, new) >= 10:
        return f"Replies are {abs(new / old - 1):.0%} {'longer' if new > old else 'shorter'}."
    form = {"length": "{:,.0f}", "calls": "{:.1f}"}.get(habit.habit, "{:.0%}").format
    return f"{name}: {form(old)} to {form(new)}."


def _why_not(diff: Diff) -> Iterator[str]:
    """The figures that decided a fail. The gate's other reasons are in plain words already."""
    if critical := diff.critical_cases:
        yield f"{plural(len(critical), 'case')} that must never break got worse: {some(critical, 3)}."
    tastes = {(found.route, found.check): found for found in diff.preferences}
    for found in (p for p in tastes.values() if p.standing == "behind" and not p.advisory):
        yield (
            f"On {found.route}, the old model's reply was preferred in {plural(found.losses, 'case')} and "
            f"the new one's in {found.wins:,}: a win rate of {found.win_rate:.0%}, where 50% is even."
        )
    rates = (r for r in diff.rates + diff.slices if (r.route, r.check) not in tastes)
    worst: dict[str, Rate] = {}
    for rate in sorted(filter(tables.fails_gate, rates), key=lambda rate: rate.fixed - rate.regressed):
        worst.setdefault(rate.place, rate)
    for place, rate in worst.items():
        what = _MEASURES.get(rate.check, f"replies that pass the check “{rate.check}”")
        limit = f"You require {rate.min_pass_rate:.1%}" if rate.below_floor else ""
        limit = limit or f"You allow a loss of {rate.tolerated} in {plural(rate.n, 'case')}"
        yield f"On {place}, {what} went from {rate.baseline:.1%} to {rate.candidate:.1%}. {limit}."
    for m in (m for m in diff.metrics + diff.slice_metrics if m.budget == "exceeded"):
        now, most = (tables.amount(m.metric, value) for value in (m.candidate, m.limit))
        yield f"On {m.place}, the {tables.METRICS[m.metric].lower()} is {now}, and your budget is {most}."
    for ratio in (r for r in (diff.min_ratio, *diff.slice_ratios) if r and not r.passed and not worst):
        yield (
            f"On {ratio.place}, more cases were lost than you allow. Those that pass every check went from "
            f"{ratio.baseline:.1%} to {ratio.candidate:.1%}."
        )


def _size(diff: Diff) -> int:
    """Every route's cases, also where only a preference gates."""
    sizes = {rate.route: rate.n for rate in sorted(diff.rates, key=lambda rate: rate.n)}
    return sum((sizes | {share.route: share.n for share in diff.routes}).values())


def _cases(diff: Diff) -> str:
    return plural(_size(diff), "case")


def _errored(diff: Diff) -> int:
    return sum(share.errored for share in diff.routes)


def _worse(diff: Diff) -> Answer:
    question, count = "What got worse?", len(diff.regressed_cases)
    short = f"{count:,} of {_cases(diff)}{' look worse, unconfirmed' * tables.unconfirmed(diff)}."
    found = [group for group in causes.groups(diff) if not group.advisory]
    if not found:
        minor = len(tables.case_lists(diff)["advisory"])
        lines = ["Their samples disagree, so they may be flakes."] * bool(count)
        lines += [f"{plural(minor, 'case')} lost on taste, or on a check that only advises."] * bool(minor)
        unknown = _errored(diff) and f"Unknown, as {plural(_errored(diff), 'case')} could not be checked."
        return Answer(question, short if count else unknown or "Nothing that counts against it.", lines)
    top = max(found, key=lambda group: len(group.case_ids))
    lines = [f"Largest cause, with {plural(len(top.case_ids), 'case')} on {top.route}: {top.causes[0].label}"]
    if unruled := sum(not diff.rulings[case].ruling for case in diff.regressed_cases.keys() & diff.rulings):
        lines.insert(0, f"That includes {plural(unruled, 'change')} not yet reviewed, which may be fine.")
    case = diff.shown_cases[top.case_ids[0]]
    return Answer(question, short, lines, case.id, _example(diff, case, top.causes[0].check))


def _example(diff: Diff, case: ChangedCase, check: str | None = None) -> dict[str, str]:
    _, old, new = replies.pairs_to_show(case, diff.rulings.get(case.id) if check else None)[0]
    excerpts = replies.excerpts(old, new, diff.read_only.get(case.route, ()) if check else ())
    found = {"Asked": case.input, **dict(zip(("Before", "Now"), excerpts, strict=True))}
    if why := next((c.candidate.reason for c in case.checks if c.check == check), None):
        found["Why"] = why
    return {label: clip(" ".join(text.split()), 170) for label, text in found.items()}


def _better(diff: Diff) -> Answer:
    fixed = [case for case in diff.cases if case.id in diff.fixed_cases]
    routes = Counter(case.route for case in fixed).most_common()
    lines = [f"{some([f'{n:,} on {route}' for route, n in routes], 3)}."] * (len(routes) > 1)
    for case in fixed[:1]:
        was = next(c.baseline.reason for c in case.checks if c.change == "fixed" and not c.advisory)
        change = diff.rulings.get(case.id)
        change = change if change and change.ruling == "better" else None
        why = f"{change.difference}, {rulings.mark(change)}" if change else was or "the baseline failed it"
        which = "" if change else ", which was faulted before"
        lines.append(f"Such as {case.id}{which}: {clip(' '.join(why.split()), 200)}")
    ahead = [p.route for p in diff.preferences if p.interval[0] > 0.5]
    lines += [f"The new model's replies are preferred on {some(ahead, 3)}."] * bool(ahead)
    short = f"{len(fixed):,} of {_cases(diff)}." if fixed else "No case was fixed."
    return Answer("What got better?", short, lines)


def _cost(diff: Diff) -> Answer:
    """Routes weigh as they do in the logs where that is known, and else by their cases."""
    sizes = {share.route: float(share.n) for share in diff.routes}
    is_monthly = bool(sizes) and sizes.keys() <= diff.monthly_cases.keys()
    weights = {route: diff.monthly_cases[route] for route in sizes} if is_monthly else sizes

    def means(name: str) -> list[float]:
        own = [(weights.get(m.route, 1), m.baseline, m.candidate) for m in diff.metrics if m.metric == name]
        known = [(weight, old, new) for weight, old, new in own if old is not None and new is not None]
        total = sum(weight for weight, _, _ in known) if len(known) == len(own) else 0
        return [sum(row[0] * row[side] for row in known) / total for side in (1, 2) if total]

    def moved(what: str, both: list[float]) -> str:
        if not (both and both[0]):
            return f"{what} {'was nothing before' if both else 'is unknown'}."
        change = both[1] / both[0] - 1
        way = f"{'rises' if change > 0 else 'falls'} {abs(change):.0%}"
        return f"{what} {way if abs(change) >= 0.02 else 'stays the same'}."

    cost, time, lines = means("cost_usd"), means("latency_ms"), []
    if cost:
        count = sum(weights.values()) if is_monthly else 1000
        span = f"A month at the logs' rate ({count:,.0f} cases) costs" if is_monthly else "1,000 cases cost"
        lines.append(f"{span} {dollars(cost[1] * count, 2)}, against {dollars(cost[0] * count, 2)} today.")
    else:
        lines.append("A model has no known price, or its replies have no cost.")
    if time:
        apart = ", but they were timed apart" * any(metric.measured_apart for metric in diff.metrics)
        lines.append(f"A case takes {time[1] / 1000:,.2f} s, against {time[0] / 1000:,.2f} s today{apart}.")
    short = f"{moved('Cost', cost)} {moved('Waiting time', time)}"
    return Answer("What happens to cost and speed?", short, lines)


def _sureness(diff: Diff) -> Answer:
    """The smallest loss that a row could show is how far its interval reaches from what it measured."""
    sizes = {share.route: share.n for share in diff.routes}
    margins = [
        (abs((rate.candidate or 0) - (rate.baseline or 0) - end), rate.route)
        for rate in diff.rates
        for end in rate.difference_interval or ()
        if not (rate.advisory or rate.netted or rate.errored)
        if 2 * rate.n >= sizes.get(rate.route, 0)  # One on a few cases says little of its route.
        if rate.check != PREFERENCE or rate.status == "regressed"
    ]
    lines = []
    if margins:
        margin, route = max(margins)
        where = f" on {route}, the least certain route" * (len({route for _, route in margins}) > 1)
        lines.append(f"The smallest loss they could show is about {margin:.{int(margin < 0.01)}%}{where}.")
    checked = f"{_size(diff) - _errored(diff):,} of " if _errored(diff) else ""
    return Answer("How sure is this?", f"It rests on {checked}{_cases(diff)}.", [*lines, *_word(diff)])


def _word(diff: Diff) -> Iterator[str]:
    """How much rests on a model's word, and how far people found that it holds."""
    use, faulted = diff.referee, sum(c.by_referee and c.ruling == "worse" for c in diff.reviewable.values())
    if use:
        taste = ", and chose which reads better" * any(p.check == PREFERENCE for p in diff.preferences)
        passed = plural(use.excused, "differing reply", "differing replies")
        yield f"A model, the referee, excused {passed} and called {faulted:,} worse{taste}."
    if diff.judged_checks:
        yield f"A model grades {some(diff.judged_checks, 3)}."
    elif not use:
        yield "Nothing rests on a model's word."
    if diff.made_up_results:
        yield f"It also made up a tool's result in {plural(diff.made_up_results, 'case')}, as no log had one."
    if use and use.sample:
        yield rulings.trust_line(use)
