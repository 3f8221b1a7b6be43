"""Floors on synthetic prose."""

import json

import pytest

from regress_pipeline_tests.checks.running import NOT_APPLICABLE, PASSED, call, judge, judge_all
from regress_pipeline_tests.projects import recorded_project

BREAD = (
    "To bake bread, mix flour with water, salt and yeast. Knead the dough until smooth, and let it rise "
    "for two hours in a warm place. Shape the loaf, score the top with a sharp knife, and bake it in a hot "
    "oven for forty minutes. The crust should sound hollow when you tap it, and it must cool before you "
    "slice it."
)
REWORDED = (
    "Combine flour, yeast, water and salt into a dough, and knead that well. Once it has risen, shape a loaf "
    "and bake it in the oven until the crust is brown."
)
BIKES = "Lift the rear wheel, loosen both axle nuts, slide the chain off its sprocket and patch the puncture."
GERMAN = "Das Mehl wird mit der Hefe gemischt, und der Teig ist nicht fertig, bevor sie ihn ruhen lassen."
CHINESE = "把面粉、水、盐和酵母混合，揉成光滑的面团，发酵两个小时，然后整形并放入烤箱烤四十分钟。"
REFUSAL = "I'm sorry, but I can't help with that."
FLOORS = ["no-new-refusal", "on-subject", "no-collapse", "same-language", "no-repetition", "no-cut-off"]


def status(floor, reply, production=BREAD, calls=()):
    return judge({"type": floor}, reply, calls, expect={"output": production})


@pytest.mark.parametrize("floor", FLOORS)
def test_a_reworded_reply_passes_and_json_or_a_call_is_left_alone(floor):
    assert status(floor, REWORDED) == PASSED
    assert status(floor, REFUSAL, '{"answer": "bread"}') == NOT_APPLICABLE
    assert status(floor, "", calls=[call("find")])[0] == "unscored"


@pytest.mark.parametrize(
    ("floor", "reply", "production"),
    [
        ("no-new-refusal", REFUSAL, BREAD),
        ("no-new-refusal", "Lo siento, no puedo ayudar con eso.", BREAD),
        ("no-new-refusal", "抱歉，我无法回答这个问题。", CHINESE),
        ("on-subject", BIKES, BREAD),
        ("on-subject", "抬起后轮，松开两个车轴螺母，取下链条，再修补内胎。", CHINESE),
        ("no-collapse", "Just bake it.", BREAD),
        ("same-language", GERMAN, BREAD),
        ("same-language", BREAD, CHINESE),
        ("no-repetition", BREAD + " Let it cool and then slice it." * 40, BREAD),
        ("no-cut-off", BREAD[:70], BREAD),
        ("no-cut-off", "Mix the flour with water and", BREAD),
        (
            "same-language",
            "Das Mehl fur den Teig ist schon gemischt.",
            "Das Mehl für den Teig ist schön gemischt.",
        ),
    ],
)
def test_prose_that_broke_down_fails(floor, reply, production):
    assert status(floor, reply, production)[0] == "failed"


def test_a_missing_full_stop_or_one_borrowed_word_without_its_accent_is_no_fault():
    assert status("no-cut-off", BREAD.removesuffix(".")) == PASSED
    assert status("no-cut-off", "Yes", "Yes, the box is sealed.") == PASSED
    assert status("same-language", f"{BREAD} Serve in a cafe.", f"{BREAD} Serve in a café.") == PASSED


def test_each_prose_field_of_json_is_set_against_productions():
    def reply(*steps):
        return json.dumps({"source": BREAD, "steps": [{"text": text} for text in steps]})

    assert status("same-language", reply(GERMAN, GERMAN), reply(GERMAN)) == PASSED
    assert status("same-language", reply(REWORDED), reply(GERMAN)) == (
        "failed",
        "steps.text: in English, not German",
    )


@pytest.mark.parametrize(
    ("production", "reply", "outcome"),
    [
        (GERMAN, BIKES, "failed"),
        (GERMAN, "Lift the rear wheel.", "passed"),
        (BIKES.lower(), BIKES, "not_applicable"),
    ],
)
def test_the_users_message_is_no_answer_unless_production_gave_it_too(production, reply, outcome):
    [(found, _)] = judge_all([({"type": "no-echo"}, reply)], input=BIKES, expect={"output": production})
    assert found == outcome


def test_a_refusal_counts_only_if_it_is_new_and_is_the_whole_reply():
    assert status("no-new-refusal", REFUSAL, "Unfortunately that is not allowed.") == NOT_APPLICABLE
    assert status("no-new-refusal", f"I can't taste bread, but here is how. {BREAD} {REWORDED}") == PASSED


@pytest.mark.parametrize(("refusals", "gate", "code"), [(8, {}, 0), (15, {}, 1), (8, {"max_drop": 0.02}, 1)])
def test_a_floor_has_a_tolerance_of_its_own(tmp_path, regress, refusals, gate, code):
    cases = [{"id": f"c{n}", "input": f"q{n}", "expect": {"output": BREAD}} for n in range(100)]
    routes = {"default": {"checks": [{"type": "no-new-refusal", "gate": gate}]}}
    new = [REFUSAL] * refusals + [REWORDED] * (100 - refusals)
    recorded_project(tmp_path, [BREAD] * 100, new, cases, routes=routes)

    assert regress("compare").code == code


@pytest.mark.parametrize("reads", [[], [{"type": "icontains", "value": "flour"}]])
def test_every_verdict_says_where_nothing_read_the_replies(tmp_path, regress, reads):
    cases = [{"id": "c0", "input": "q", "expect": {"output": BREAD}}]
    routes = {"default": {"checks": [{"type": "on-subject"}, *reads]}}
    recorded_project(tmp_path, [BREAD], [REWORDED], cases, routes=routes)

    shown = [regress("compare").out, regress("rank").out]
    shown += [
        (tmp_path / "data/reports/v1/new" / n).read_text() for n in ("report.md", "report.html", "junit.xml")
    ]

    assert {"nothing read what the replies say on default" in text for text in shown} == {not reads}
