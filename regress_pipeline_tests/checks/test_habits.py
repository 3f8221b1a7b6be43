import random

from regress_pipeline.checks.habits import changed_habits
from regress_pipeline.model.case import Case
from regress_pipeline.model.conversation import ToolCall
from regress_pipeline.model.reply import Reply
from regress_pipeline.model.sample import Sample
from regress_pipeline.model.transcript import Round, Transcript
from regress_pipeline_tests.projects import recorded_project

TOUCHES = {
    "headings": "# Title",
    "lists": "- one",
    "bold": "**so**",
    "emoji": "🎉",
    "code": "`x`",
    "apologies": "Sorry.",
    "refusals": "I can't help with that.",
    "questions": "Anything else?",
}


def habits(old, new, routes=1, conversations=None):
    samples = [
        Sample(Case(id=f"c{n}", input="q", route=f"r{n % routes}"), side, 0, side, Reply(reply))
        for side, replies in (("baseline", old), ("candidate", new))
        for n, reply in enumerate(Transcript.of(r) if isinstance(r, str) else r for r in replies)
    ]
    return {h.habit: (h.baseline, h.candidate) for h in changed_habits(samples, conversations or {})}


def test_each_habit_is_measured():
    hands_over = Transcript.of("\n".join(TOUCHES.values()), [ToolCall(name="transfer_to_human", args={})])

    found = habits(["Plain."] * 20, [hands_over] * 20)

    assert found == dict.fromkeys([*TOUCHES, "calls", "hand-offs"], (0, 1)) | {
        "length": (6, len(hands_over.text))
    }


def test_a_model_against_itself_seldom_shows_one():
    def replies(dice):
        touches = ([text for text in TOUCHES.values() if dice.random() < 0.4] for _ in range(90))
        return ["\n".join([*own[:-1], "word " * dice.randint(1, 60), *own[-1:]]) for own in touches]

    draws = map(random.Random, range(40))
    assert sum(bool(habits(replies(dice), replies(dice), routes=3)) for dice in draws) <= 2


def test_a_sure_but_small_change_and_one_conversations_turns_show_none():
    assert not habits(["a" * 200] * 50, ["a" * 215] * 50)
    assert not habits(["a"] * 50, ["**a**"] * 50, conversations={f"c{n}": "one" for n in range(50)})


def test_a_whole_conversation_is_measured_by_the_turn():
    talk = Transcript([Round("Which one?", [], "That."), Round("It's done.", [])])

    assert habits(["It's done."] * 20, [talk] * 20) == {"questions": (0, 0.5)}


def test_they_are_reported_with_an_example_and_do_not_gate(tmp_path, regress):
    routes = {"default": {"checks": [{"type": "contains", "value": "yes"}]}}
    recorded_project(tmp_path, ["yes " * 24 + "sure"] * 20, ["yes " * 14 + "sure"] * 20, routes=routes)
    regress("compare")

    done = regress("gate", "--json")

    habit = {"route": "default", "habit": "length", "baseline": 100, "candidate": 60}
    assert (done.code, done.diff["habits"]) == (0, [habit])
    assert done.diff["habit_examples"] == [case["id"] for case in done.diff["other_cases"]]
    for text in (regress("gate").out, (tmp_path / "data/reports/v1/new/report.md").read_text()):
        assert "Replies are 40% shorter." in text


def test_an_example_is_screened_for_personal_data(tmp_path, regress):
    routes = {"default": {"checks": [{"type": "contains", "value": "yes"}]}}
    recorded_project(tmp_path, ["yes"] * 20, ["yes, write to ola.nordmann@gmail.com"] * 20, routes=routes)

    assert regress("compare", "--json").diff["habit_examples"]
    page = (tmp_path / "data/reports/v1/new/report.html").read_text()
    assert "yes, write to" in page and "nordmann" not in page
