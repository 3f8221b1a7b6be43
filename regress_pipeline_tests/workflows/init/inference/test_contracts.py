"""Contracts inferred from what synthetic replies have, run on replies that break them and that do not."""

import json

import pytest

from regress_pipeline.formats.commented import plain
from regress_pipeline.workflows.init.inference.checks import infer_checks
from regress_pipeline.workflows.init.inference.safe_literals import SafeLiterals
from regress_pipeline_tests.checks.running import judge_all
from regress_pipeline_tests.workflows.init.inference.test_inference import case, held_out_turn


def broken(cases, reply, refereed=False):
    """The gating rows that a reply to the first case fails."""
    checks = plain(infer_checks(cases, SafeLiterals(names_scrubbed=True), refereed=refereed).checks)
    checks = [entry for entry in checks if not entry.get("advisory")]
    text = reply if isinstance(reply, str) else json.dumps(reply)
    asked = {"input": cases[0].input, "expect": cases[0].expect}
    outcomes = judge_all([(entry, text) for entry in checks], **asked)
    return {
        e.get("name", e["type"])
        for e, (status, _) in zip(checks, outcomes, strict=True)
        if status == "failed"
    }


def trains(form, **more):
    return [case(form.format(f"The train leaves from platform {n}", n=n), **more) for n in range(30)]


@pytest.mark.parametrize(
    ("form", "reworded"),
    [
        ("{} [{n}].", "Go to platform 0 [4, 7]"),
        ("{} [plan{n}.txt].", "[map.md] says: platform 0 — hurry!"),
        ("{}【{n}†plan】.", "Platform 0 it is【3†map】."),
        ("{} (Source: plan {n}).", "Platform 0 it is (Source 3)."),
        ("<answer>{}</answer>", "<answer>Go to platform 0.</answer>"),
        ("{}, see https://rail.example/{n}.", "See http://rail.example for platform 0."),
        ("{}. Times may change without notice.", "Platform 0; times may change, without notice"),
        ("Spoken: {}.", "spoken: Go to platform 0."),
    ],
)
def test_what_every_reply_has_must_be_there(form, reworded):
    cases = trains(form, system="Open with `Spoken:`, or close with: Times may change without notice.")

    assert broken(cases, "Your train leaves from platform 0.", refereed=True) == {"marks"}
    assert broken(cases, reworded) == set()


@pytest.mark.parametrize("form", ["{} (or so they say).", "{}! Have a lovely trip today.", "“{}”; go."])
def test_punctuation_and_habits_are_no_contract(form):
    assert broken(trains(form), "Go to platform 0 — it’s near") == set()


def test_a_mark_that_a_held_out_turn_lacks_is_no_contract_unless_that_turn_had_no_answer():
    cases = trains("{} [{n}].")
    cases[held_out_turn(30)] = case("The train is cancelled.")
    assert broken(cases, "Go to platform 0.") == set()

    cases[held_out_turn(30)] = case("Sorry, that is not in the timetable.")
    assert broken(cases, "Go to platform 0.") == {"marks"}


@pytest.mark.parametrize("slot", ["{who}", "{{who}}", "%1$s", "<b>"])
def test_a_placeholder_is_kept_from_the_input_also_inside_json(slot):
    cases = [
        case({"de": f"Der Zug {n} wartet auf {slot}"}, asked=f"Train {n} waits for {slot}") for n in range(8)
    ]

    assert broken(cases, {"de": f"Auf {slot} wartet Zug 0"}) == set()
    assert broken(cases, {"de": "Der Zug 0 wartet auf {wen}"}) == {"placeholders"}
    assert broken(cases, {"de": f"Train 0 waits for {slot}"}) == {"no-echo"}


@pytest.mark.parametrize("debris", ["<|eot_id|>", "</s>", "<end_of_turn>", "\ue202", "\ufffd", "cafÃ©"])
def test_debris_is_banned_unless_production_has_it(debris):
    reply = f"Go to platform 0.{debris}"

    assert broken(trains("{}."), reply, refereed=True) == {"formatting"}
    assert broken([case({"say": each.expect.output}) for each in trains("{}.")], {"say": reply}) == {
        "formatting"
    }
    assert broken([*trains("{}."), case(reply)], reply) == set()


@pytest.mark.parametrize(
    ("reply", "row"),
    [
        ("Go to platform 0 🚆.", "style"),
        ("Go to **platform 0**.", "style"),
        ("Go to platform 0. " * 5, "length"),
    ],
)
def test_style_gates_only_where_no_referee_reads_it(reply, row):
    assert broken(trains("{}."), reply) == {row}
    assert broken(trains("{}."), reply, refereed=True) == set()


@pytest.mark.parametrize(
    ("changed", "fits"),
    [
        ({"stops": []}, False),
        ({"stops": [""]}, False),
        ({"risk": 40}, False),
        ({"minutes": 0.7}, False),
        ({"minutes": 2500}, False),
        ({"risk": 1, "minutes": 20, "delays": [], "stops": ["It stops once only"]}, True),
    ],
)
def test_lists_stay_filled_and_numbers_keep_their_magnitude(changed, fits):
    logged = [
        {
            "stops": [f"It stops at halt {n}"],
            "delays": [f"snow on line {n}"] * (n % 2),
            "risk": n / 70,
            "minutes": 40.5 + n,
        }
        for n in range(1, 31)
    ]

    assert broken(list(map(case, logged)), logged[0] | changed) == (set() if fits else {"json-schema"})
