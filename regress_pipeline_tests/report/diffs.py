"""Diffs written by hand, for reports that need no run."""

from regress_pipeline.gate.changes import cases_that
from regress_pipeline.model.diff import ChangedCase, CheckChange, Diff, Rate, ShownReply, Tally


def reply(output="", *calls):
    return ShownReply(sample=0, output=output, tool_calls=[{"name": n, "args": a} for n, a in calls])


def change(reason, check="fields", kind="regressed", advisory=False, flaky=False):
    good, bad = Tally(passed=1, samples=1, reason=None), Tally(passed=0, samples=1, reason=reason)
    old, new = (good, bad) if kind == "regressed" else (bad, good)
    return CheckChange(check=check, change=kind, advisory=advisory, flaky=flaky, baseline=old, candidate=new)


def case(case_id, *changes, old="yes", new="no", **fields):
    old, new = (reply(side) if isinstance(side, str) else side for side in (old, new))
    defaults = {"route": "triage", "input": f"about {case_id}", "history": [], "tags": []}
    return ChangedCase(id=case_id, checks=list(changes), baseline=old, candidate=new, **defaults | fields)


def rate(check="fields", status="regressed", **fields):
    defaults = {"route": "triage", "n": 100, "baseline": 1.0, "candidate": 0.9, "thin": False}
    policy = {"advisory": False, "max_drop": 0.02, "tolerated": 2, "min_pass_rate": None}
    counts = {"regressed": 10, "fixed": 0, "errored": 0, "unscored": 0}
    return Rate(check=check, status=status, **defaults | policy | counts | fields)


def diff_of(cases=(), **fields):
    names = {"dataset": "v1", "baseline": "old", "candidate": "new"}
    defaults = {"verdict": "fail", "reasons": ["It dropped."], "rates": [rate()]}
    cases = list(cases)
    defaults |= {f"{kind}_cases": cases_that(kind, cases) for kind in ("regressed", "fixed")}
    return Diff(cases=cases, **names | defaults | fields)


def hostile_diff(text):
    """`text` in every place that a user or a model can write to."""
    hostile = case(
        text,
        change(text, check=text),
        old=reply("fine", ("find", {text: text})),
        new=reply(text, (text, text)),
        route=text,
        input=text,
        history=[{"role": text, "content": text}],
        tags=[text],
    )
    names = dict.fromkeys(("dataset", "baseline", "candidate"), text)
    return diff_of([hostile], rates=[rate(text, route=text)], reasons=[text], notes=[text], **names)
