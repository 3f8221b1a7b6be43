import json
import shutil

import pytest

from regress_pipeline.config.routes import RouteConfig
from regress_pipeline.model.case import Case
from regress_pipeline.model.conversation import ToolCall
from regress_pipeline.model.rulings import change_in, production_key
from regress_pipeline.model.transcript import Stop, Transcript
from regress_pipeline_tests.checks.judges.hearing import blocks
from regress_pipeline_tests.checks.judges.refereed import Shop, rulings_of
from regress_pipeline_tests.loopback import Fail, Say

ONE_SAMPLE = {"gate": {"samples": 1}}
FOUND = {"type": "contains", "value": "Found it"}


def test_each_ruling_counts_as_it_should_and_every_report_lists_what_was_excused(tmp_path, server, regress):
    shop = Shop(tmp_path, server)
    shop.change("new", same=[0], better=[1, 2], worse=[3], neither=[4])

    done = regress("compare", "--json")

    assert (done.code, list(done.diff["regressed_cases"]), list(done.diff["fixed_cases"])) == (
        0,
        ["c3"],
        ["c1", "c2"],
    )
    assert [ruling for ruling, _ in rulings_of(done.diff).values()] == [
        "same",
        "better",
        "better",
        "worse",
        "neither",
    ]
    assert len(shop.asked) == 2 * 5, "once in each order, however many samples gave the answer"
    folder = tmp_path / "data/reports/v1/new"
    for text in [
        regress("gate").out,
        *((folder / n).read_text() for n in ("report.md", "report.html", "junit.xml")),
    ]:
        assert "5 answers changed: 1 worse, 2 better, 1 same, 1 wrong on both sides, 0 not reviewed." in text
        assert "c4" in text.replace("&#39;", "'").partition("4 changes passed on the referee's word")[2]
    assert (regress("compare").code, len(shop.asked)) == (0, 10)


def test_it_sees_what_the_baseline_saw_and_not_which_answer_is_productions(tmp_path, server, regress):
    shop = Shop(tmp_path, server, cases=2, new={"routes": {"default": {"system": "Always say Bergen."}}})
    shop.change("new", worse=[0])
    regress("compare")

    first, second = map(blocks, shop.asked)

    assert (first["system_prompt"], first["input"]) == ("Help shoppers.", "q0")
    assert json.loads(first["tools"])[0]["description"] == "Finds a shop."
    assert first | {"reply_A": first["reply_B"], "reply_B": first["reply_A"]} == second
    assert json.loads(first["reply_A"]).keys() == {"output", "tool_calls"}
    assert "production" not in json.dumps(shop.asked[0].body)


def test_a_ruling_holds_for_the_baseline_too(tmp_path, server, regress):
    shop = Shop(tmp_path, server, **ONE_SAMPLE)
    shop.change("old", better=[0], same=[1])

    done = regress("compare", "--json")

    assert (done.code, list(done.diff["regressed_cases"]), done.diff["fixed_cases"]) == (1, ["c0"], {})


@pytest.mark.parametrize(
    "answer",
    [Fail(500), "I cannot say.", '{"acceptable": "A"}'],
    ids=["down", "unreadable", "prefers the first"],
)
def test_a_referee_that_fails_leaves_the_change_unruled(tmp_path, server, regress, answer):
    shop = Shop(tmp_path, server, **ONE_SAMPLE)
    shop.change("new", same=[0])
    shop.referee = lambda call: answer

    done = regress("compare", "--json")

    assert (done.code, rulings_of(done.diff)) == (1, {"c0": (None, None)})
    assert "changed, not reviewed" in regress("gate").out


def test_nor_can_its_failure_on_the_baselines_answer_hide_a_loss(tmp_path, server, regress):
    shop = Shop(tmp_path, server, **ONE_SAMPLE)
    shop.change("old", same=[0])
    shop.change("new", worse=[0])
    working, shop.referee = shop.referee, lambda call: Fail(500)
    assert regress("compare").code == 3

    shop.referee = working
    assert regress("compare").code == 1


def test_it_excuses_no_critical_case_no_moved_label_and_no_contract(tmp_path, server, regress):
    short = {"type": "arg-format", "rules": {"find.city": {"maxLength": 6}}}
    logged = {"city": "Oslo", "speed": "urgent"}
    shop = Shop(tmp_path, server, logged=logged, checks=[short], gate={"samples": 1, "critical": ["c0"]})
    shop.new = {
        0: logged | {"city": "OSLO"},
        1: logged | {"speed": "high"},
        2: logged | {"city": "Oslo, Norway"},
    }

    diff = regress("compare", "--json").diff

    assert diff["regressed_cases"] == {"c0": ["tool-args"], "c1": ["tool-args"], "c2": ["arg-format"]}
    assert rulings_of(diff) == {"c0": (None, None), "c1": (None, None), "c2": ("same", "referee")}
    assert len(shop.asked) == 4


@pytest.mark.parametrize(("referee", "code"), [(True, 0), (False, 1)])
def test_gains_offset_losses_on_other_comparison_rows_only_under_rulings(
    tmp_path, server, regress, referee, code
):
    shop = Shop(tmp_path, server, referee=referee, **ONE_SAMPLE)
    shop.new = {0: Say("I would rather not.")}
    shop.change("old", worse=[1])

    assert regress("compare").code == code


def test_a_loop_goes_on_after_a_call_that_is_ruled_same(tmp_path, server, regress):
    shop = Shop(tmp_path, server, cases=4, checks=[FOUND], result="it", **ONE_SAMPLE)
    shop.change("new", same=[0], better=[1])

    done = regress("compare", "--json")

    row = done.rate("contains")
    assert (done.code, row["n"], row["candidate"], row["unscored"], len(shop.asked)) == (0, 3, 1, 1, 4)
    assert any(note.startswith("The final text is unknown for 1 case (c1)") for note in done.diff["notes"])
    assert json.loads(regress("plan", "--json").out)["judges"][0]["to_buy"] == 0
    assert "nothing to remove" in regress("prune").out


def test_its_calls_are_planned_and_a_fresh_clone_does_not_pay_for_those_on_the_record(
    tmp_path, server, regress
):
    shop = Shop(tmp_path, server, checks=[FOUND], result="it", **ONE_SAMPLE)
    assert json.loads(regress("plan", "--json").out)["judges"][0]["to_buy"] > 0
    shop.change("old", same=[0])
    assert regress("promote", "old").code == 0
    shutil.rmtree(tmp_path / "data/store")
    server.calls.clear()

    done = regress("compare", "--json")

    assert (done.code, done.rate("tool-args")["baseline"], done.rate("contains")["n"]) == (0, 1, 10)
    assert {call.model for call in server.calls} == {"new"}


def test_the_keys_that_rulings_hold_stay_as_they_are():
    """People have committed rulings under these. Mend the code, not the keys."""
    calls = [{"name": "find", "args": {"city": "Oslo"}, "round": 0}, {"name": "book", "args": {}, "round": 1}]
    case = Case.model_validate({"input": "Book Oslo.", "expect": {"tools": calls}})
    find, book = (
        ToolCall(name="find", args={"city": "oslo"}, round=0),
        ToolCall(name="book", args={}, round=1),
    )

    def key(reply):
        return change_in(case, RouteConfig(), reply).key

    assert (
        key(Transcript.of("", [find], Stop("changed", "Why.")))
        == key(Transcript.of("Done.", [find, book]))
        != key(Transcript.of("", [find]))
    )
    assert [key(Transcript.of("", [find, book])), key(Transcript.of("No.")), production_key(case)] == [
        "de90c041494696d6435a",
        "7a2f4f0d14736e230a97",
        "5d6a8110547218aa4497",
    ]
