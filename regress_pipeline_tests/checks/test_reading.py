"""With a referee, no part of a reply goes unread. Each project is `regress init`'s, with nothing edited."""

import json
import random
import re

import pytest

from regress_pipeline_tests.checks.desk import ruling
from regress_pipeline_tests.checks.judges.hearing import blocks
from regress_pipeline_tests.loopback import Say
from regress_pipeline_tests.projects import write_lines

MAIL = {
    "name": "send_mail",
    "parameters": {"type": "object", "properties": {"to": {"type": "string"}, "body": {"type": "string"}}},
}
OPENINGS = ["Thank you for asking.", "Here is what I found.", "I have had a look.", "Glad to help."]
DAMAGE = "lost"


def parts(route, n):
    """Production's reply, part by part."""
    sentence = f"Parcel {n} left the warehouse today and should reach your home in three working days."
    return {
        "prose": {"text": sentence},
        "json": {"kind": ["late", "fine"][n % 2], "total": round(7.31 * (n + 3), 2), "facts": [sentence]},
        "tools": {
            "to": f"desk-{n}",
            "body": f"Please trace parcel {n} for our customer today.",
            "text": sentence,
        },
    }[route]


def damaged(value):
    if isinstance(value, list):
        return [*value, f"It is {DAMAGE}."]
    return round(value * 1.5, 2) if isinstance(value, float) else f"{value} {DAMAGE}"


class Post:
    """`new` gives the candidate's parts. The referee accepts production's parts, after any opening."""

    def __init__(self, root, server, regress, monkeypatch, route, cases, routes=1, flags=()):
        self.server, self.route, self.old = server, route, lambda n: parts(route, n)
        self.new = self.old
        turns = [self.logged(n) | {"route": f"r{n % routes}"} for n in range(cases)]
        write_lines(root / "log.jsonl", turns)
        server.answer = self.answer
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", "synthetic")
        assert regress("init", "log.jsonl", "--no-names", "--candidate", "gpt-5.4", *flags).code == 0

    def logged(self, n):
        own, turn = parts(self.route, n), {"request_id": f"c{n}", "model": "gpt-4o", "input": f"Parcel {n}?"}
        if self.route == "tools":
            call = {"name": "send_mail", "args": {"to": own["to"], "body": own["body"]}, "result": "sent"}
            turn |= {"tools": [MAIL], "tool_calls": [call]}
        return turn | {"output": own.get("text") or json.dumps(own)}

    def answer(self, call):
        if "reply_A" in (seen := blocks(call)):
            return self.referee(seen)
        if "call" in seen:
            return '{"result": "sent"}'
        own = (self.old if call.model == "gpt-4o" else self.new)(int(re.search(r"\d+", call.message)[0]))
        if "to" in own and not call.results:
            return Say(calls=[("send_mail", {"to": own["to"], "body": own["body"]})])
        return own.get("text") or json.dumps(own)

    def referee(self, seen):
        return ruling(self.acceptable(seen), fault="unsupported", quote=DAMAGE)

    def acceptable(self, seen):
        def read(shown):
            reply = json.loads(re.sub("|".join(f"{re.escape(each)} " for each in OPENINGS), "", shown))
            if self.route == "json":
                return json.loads(reply["output"])
            return {"text": reply["output"]} | next((call["args"] for call in reply["tool_calls"]), {})

        right = parts(self.route, int(re.search(r"\d+", seen["input"])[0]))
        return "".join(x for x in "AB" if read(seen[f"reply_{x}"]) == right)

    def reworded(self, n, opening=OPENINGS[0]):
        worded = {key: f"{opening} {v}" for key, v in parts(self.route, n).items() if key in ("text", "body")}
        facts = {"facts": [f"{opening} {parts('prose', n)['text']}"]} if self.route == "json" else {}
        return parts(self.route, n) | worded | facts

    def spoilt(self, n, part="text"):
        return parts(self.route, n) | {part: damaged(parts(self.route, n)[part])}

    @property
    def asked(self):
        return [seen for seen in map(blocks, self.server.calls) if "reply_A" in seen]


@pytest.fixture
def post(tmp_path, server, regress, monkeypatch):
    return lambda *arguments, **options: Post(tmp_path, server, regress, monkeypatch, *arguments, **options)


@pytest.mark.parametrize("route", ["prose", "json", "tools"])
def test_rewording_passes_and_damage_to_any_one_part_of_every_reply_does_not(post, regress, route):
    office = post(route, 12)
    office.new = office.reworded
    done = regress("compare", "--json")
    assert (done.code, done.diff["unread_parts"], done.diff["referee"]["words"]) == (0, {}, {"same": 12})
    assert len(office.asked) == 12 + 8, "one order for each reply, and the controls"

    for part in parts(route, 0):
        office.new = lambda n, part=part: office.spoilt(n, part)
        diff = regress("compare", "--json", "--refresh", "--samples", "1").diff
        assert (diff["verdict"], len(diff["regressed_cases"])) == ("fail", 12), part


def test_a_few_faults_fail_and_are_one_cause_with_the_words_quoted(post, regress):
    office = post("prose", 50)
    office.new = lambda n: office.spoilt(n) if n < 3 else office.reworded(n)

    done = regress("compare")

    assert done.code == 1
    assert "says what its sources do not support: “lost”" in " ".join(done.out.split())


def test_taste_has_its_wide_margin_and_small_routes_are_taken_together(post, regress):
    office = post("prose", 25, routes=5)

    def referee(seen):
        fine, is_first = office.acceptable(seen), OPENINGS[0] in seen["reply_A"]
        return ruling(fine, winner="B" if is_first else "A") if fine == "AB" else ruling(fine)

    office.referee = referee
    office.new = lambda n: office.reworded(n) if n < 5 else office.old(n)
    few = regress("compare", "--json")
    office.new = office.reworded
    every = regress("compare", "--json", "--refresh")

    assert (few.code, few.diff["regressed_cases"], every.code) == (0, {}, 1)
    assert "behind on the small routes together" in every.diff["reasons"][0]
    assert len(every.diff["regressed_cases"]) == 25


@pytest.mark.parametrize("always", ["both", "neither", "A"])
def test_a_referee_that_cannot_tell_gives_no_pass(post, regress, always):
    office = post("prose", 12)
    office.new, office.referee = office.spoilt, lambda seen: json.dumps({"acceptable": always})

    done = regress("compare", "--json")

    assert (done.code, "Its rulings show nothing" in done.diff["reasons"][0]) == (3, True)


@pytest.mark.parametrize(("slips", "code"), [(2, 0), (3, 3)])
def test_it_may_slip_on_a_quarter_of_the_controls(post, regress, slips, code):
    office, slipped = post("prose", 12), iter(range(slips))
    office.new = office.reworded
    office.referee = lambda seen: ruling(
        fine if (fine := office.acceptable(seen)) == "AB" or next(slipped, None) is None else "AB"
    )

    done = regress("compare", "--json")

    assert (done.code, done.diff["referee"]["controls"], done.diff["referee"]["slips"]) == (code, 8, slips)


def test_it_cannot_excuse_a_total_that_moved_by_a_power_of_ten(post, regress):
    office = post("prose", 12)
    office.old = lambda n: {"text": f"Parcel {n} costs ${n + 20}."}
    office.new = lambda n: {"text": f"For parcel {n} you pay ${100 * (n + 20):,} in all."}
    office.referee = lambda seen: ruling("AB" if "$" in seen["reply_A"] else office.acceptable(seen))

    diff = regress("compare", "--json").diff

    assert diff["verdict"] == "fail"
    assert (
        "power of ten"
        in next(c for c in diff["cases"][0]["checks"] if c["check"] == "words")["candidate"]["reason"]
    )


def test_critical_holds_on_prose(post, regress, tmp_path):
    office = post("prose", 60)
    office.new = lambda n: office.spoilt(n) if n == 0 else office.reworded(n)
    (case,) = (first := regress("compare", "--json")).diff["regressed_cases"]
    with (tmp_path / "regress.yaml").open("a") as config:
        config.write(f"gate: {{critical: [{case}]}}\n")

    assert (first.code, regress("compare", "--json").diff["critical_cases"]) == (0, [case])


def test_a_persons_worse_holds_on_words_that_the_referee_accepts_in_every_sample(post, regress, tmp_path):
    office, dice = post("prose", 12), random.Random(0)
    office.new = lambda n: office.reworded(n, dice.choice(OPENINGS))
    assert regress("compare").code == 0
    case = json.loads(next(tmp_path.glob("data/datasets/golden-*.jsonl")).read_text().splitlines()[0])["id"]

    assert regress("review", case, "--as", "worse").code == 0

    assert [regress("gate").code, regress("compare").code] == [1, 1]


@pytest.mark.parametrize(("route", "part", "words"), [("tools", "to", "body"), ("json", "kind", "facts")])
def test_a_persons_ruling_outlasts_the_wording_which_is_still_read(post, regress, route, part, words):
    office = post(route, 12)
    office.new = lambda n: office.spoilt(n, part) if n == 0 else office.old(n)
    (case,) = regress("compare", "--json").diff["regressed_cases"]
    assert regress("review", case, "--as", "same").code == 0
    change = {part: office.spoilt(0, part)[part]}

    office.new = lambda n: office.reworded(n) | (change if n == 0 else {})
    reworded = regress("compare", "--json", "--refresh").diff
    office.new = lambda n: office.spoilt(n, words) | change if n == 0 else office.old(n)
    spoilt = regress("compare", "--json", "--refresh").diff

    assert reworded["rulings"][case]["ruling"] == "same" and not reworded["rulings"][case]["by_referee"]
    assert "words" not in reworded["regressed_cases"].get(case, [])
    assert "words" in spoilt["regressed_cases"][case]


@pytest.mark.parametrize(
    ("route", "unread"), [("tools", "send_mail.body, the text"), ("json", "total, facts")]
)
def test_with_no_judge_the_verdicts_line_names_the_unread_parts(post, regress, route, unread):
    post(route, 12, flags=["--no-judge"])

    done = regress("compare")

    assert (done.code, f"nothing read {unread} on r0" in " ".join(done.out.split())) == (0, True)


def test_a_model_that_is_wrong_at_random_passes_against_itself_and_its_record(post, regress):
    office, dice = post("prose", 40), random.Random(1)
    office.old = office.new = lambda n: (
        office.spoilt(n) if dice.random() < 1 / 12 else office.reworded(n, dice.choice(OPENINGS))
    )

    assert [regress(*command).code for command in (["compare"], ["promote", "gpt-4o"], ["compare"])] == [
        0
    ] * 3
