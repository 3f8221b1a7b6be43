"""A label counts wherever it stands, and what is nobody's is left alone."""

import json
from pathlib import Path

import pytest

from regress_pipeline.config.logs import PiiConfig
from regress_pipeline.privacy.scrubber import Scrubber
from regress_pipeline_tests.projects import write_config, write_lines

HEADER, ROW = ["id", "ssn", "phone", "password", "cvv"], ["71", "536221478", "4155552671", "sunshine", "737"]
PAIRS = list(zip(HEADER, ROW, strict=True))
TABLES = [
    {"columns": HEADER, "rows": [ROW]},
    {"columns": [{"name": name} for name in HEADER], "data": [[71, 536221478, 4155552671, "sunshine", 737]]},
    [HEADER, ROW],
    [list(pair) for pair in PAIRS],
    [{"Key": key, "Value": value} for key, value in PAIRS],
]
TEXTS = [
    *(f"{mark.join(HEADER)}\r\n{mark.join(ROW)}\r\n" for mark in ",;\t"),
    f"Found:\n| {' | '.join(HEADER)} |\n|---|---|---|---|---|\n| {' | '.join(ROW)} |",
    "field,value\n" + "\n".join(map(",".join, PAIRS)),
]


def scrub(row, names=False, fixed=()):
    scrubber = Scrubber(b"key", PiiConfig(names=names), Path())
    scrubber.spare(fixed)
    (result,) = scrubber.scrub([row])
    assert scrubber.leaks([result.row]) == []
    return json.dumps(result.row, ensure_ascii=False)


@pytest.mark.parametrize(
    "result", [*TABLES, *TEXTS, *map(json.dumps, TABLES), json.dumps({"csv": TEXTS[0]})], ids=lambda _: ""
)
def test_a_table_labels_its_cells(result):
    scrubbed = scrub({"tool_calls": [{"name": "query", "result": result}]})
    assert [value for value in ROW[1:] if value in scrubbed] == []
    assert all(label in scrubbed for label in [*HEADER, "71"])


@pytest.mark.parametrize(
    ("text", "gone", "kept"),
    [
        ("curl -s -u admin:hunter https://app.test", "hunter", "admin:"),
        ("exp 04/27, CVV 737, for 737 dollars", "CVV 737", "for 737 dollars"),
        ("Send it to 221B Baker Street, London, UK.", "Baker", ", London, UK."),
        ("i live at 12 rosewood ln in austin", "rosewood", " in austin"),
        ("Address: Hauptstraße 5, Berlin", "Haupt", ", Berlin"),
        ('{"street": "Rose Cottage", "city": "Bath"}', "Rose", "Bath"),
        ('{"address_line1": "7 Elm"}', "Elm", "address_line1"),
        ("Hauptstr. 5, 10115 Berlin", "10115", " Berlin"),
        ("12 Elm Street, Apt 4, Springfield, Illinois 62704", "62704", "Springfield, Illinois "),
        ("I moved to 12 Elm Street in 2019", "Elm", " in 2019"),
        ("Am Markt 7, 20095 Hamburg", "Markt", " Hamburg"),
        ("PIN 4821, for order 4821 of $4821", "PIN 4821", "order 4821 of $4821"),
        ("P.O. Box 242", "242", "input"),
        ('{"shipping_address": {"line1": "5 Elm", "city": "Oslo"}}', "Elm", "Oslo"),
        ('{"ssn": {"0": "536221478"}, "order": {"0": "536221479"}}', "536221478", "536221479"),
        ("<user><password>hunter</password><plan>basic</plan></user>", "hunter", "basic"),
        (
            "<table><tr><th>SSN</th><th>Item</th></tr><tr><td><b>536221478</b></td><td>Lid</td></tr></table>",
            "536221478",
            "Lid",
        ),
        ("I was born on March 14th, 1984, and paid on May 2, 2020", "14th", "May 2, 2020"),
        ('{"date_of_birth": "1984-03-14", "since": "14/03/1984"}', "14", "1984-"),
        ("DOB: 3/14/84", "14", "/84"),
        ("DOB: 1900-03-14", "14", "1900-"),
    ],
)
def test_what_is_replaced_and_what_stays(text, gone, kept):
    scrubbed = scrub({"input": text})
    assert gone not in scrubbed and kept in scrubbed


@pytest.mark.parametrize(
    "text",
    [
        "Sales rose by +100 000 000 this year, and by +12 345 600 last year",
        "Drive 5 miles down the road, or take the 2 way street",
        "My email address is on file. The IP address: unknown",
        "It ships on 2026-03-14, in 3 days",
        "curl -u admin:$PASSWORD",
    ],
)
def test_harmless_text_stays(text):
    assert scrub({"input": text}) == json.dumps({"input": text})


@pytest.mark.slow
def test_names_wherever_they_stand():
    row = {
        "history": [{"role": "user", "name": "jdoe_kowalczyk", "content": "my name is anna smith-oyelaran"}],
        "tool_calls": [{"name": "f", "args": {"first_name": "太郎"}, "result": {"Maria": 3, "Price": 4}}],
        "output": '太郎さん, {"Giovanni": 1}\nfirst_name,city\nXolani,Paris',
    }
    scrubbed = scrub(
        row | {"system": "city: 東京\nlast_name: 山田\n<given-name>Иван</given-name>"}, names=True
    )
    assert "王小明" not in scrub({"input": "我叫王小明。", "output": "王小明你好"}, names=True)
    names = ("kowalczyk", "oyelaran", "太郎", "Maria", "Giovanni", "Xolani", "山田", "Иван")
    assert [name for name in names if name in scrubbed] == [] and "東京" in scrubbed
    assert "Price" in scrubbed and "Paris" in scrubbed


@pytest.mark.slow
def test_names_that_are_nobodys_stay():
    text = (
        "Parkinson's disease came up in Roe v. Wade. I am on the Max plan. Use Adam(lr=0.1). Thanks, Clara!"
    )
    assert text in scrub({"input": text}, names=True, fixed=["You are Clara, a helper."])
    fixed = ["You are Clara, a helper.", "The user is Maria Gonzalez."]
    scrubbed = scrub({"input": "I am Clara Oswald.", "system": " ".join(fixed)}, names=True, fixed=fixed)
    assert "am Clara" not in scrubbed and "Gonzalez" not in scrubbed and fixed[0] in scrubbed


def test_a_labelled_value_has_one_stand_in_throughout_the_turn():
    row = {
        "input": "Passport X48-21937, PIN 4821, and my password is sunshine",
        "tool_calls": [{"name": "check", "args": {"a": "x4821937", "b": 4821, "c": "sunshine"}}],
    }
    scrubbed = json.loads(scrub(row))
    a, b, c = scrubbed["tool_calls"][0]["args"].values()
    assert scrubbed["input"] == f"Passport {a[:3].upper()}-{a[3:]}, PIN {b}, and my password is {c}"
    assert scrubbed["input"] != row["input"] and isinstance(b, int)


@pytest.mark.slow
def test_a_shared_prompt_loses_its_private_people_and_keeps_its_instructions():
    fixed = [
        "You are Clara Wells, the assistant of a law firm.",
        "This workspace concerns the divorce of Margaret Okafor from Daniel Okafor.",
        "Escalate to Priya Raman.",
        "Summarise in the style of Ernest Hemingway.",
        "Tobias handles the billing.",
    ]
    scrubbed = scrub({"system": " ".join(fixed)}, names=True, fixed=fixed)
    people = ("Margaret", "Daniel", "Okafor", "Priya", "Raman", "Tobias")
    assert [name for name in people if name in scrubbed] == []
    assert fixed[0] in scrubbed and fixed[3] in scrubbed and ". Escalate to " in scrubbed


def test_recorded_replies_get_their_cases_stand_ins_or_a_warning(tmp_path, regress):
    def turn(n, mail):
        calls = [{"name": "find", "args": {"mail": mail, "q": f"415555267{n}"}}]
        return {
            "request_id": n,
            "id": n,
            "input": f"I am sam{n}@corp.io, (415) 555-267{n}",
            "output": "",
            "tool_calls": calls,
        }

    for name in ("log", "old", "new"):
        write_lines(
            tmp_path / f"{name}.jsonl",
            [turn(n, f"{'kim' if name == 'new' else 'sam'}{n}@corp.io") for n in range(9)],
        )
    config = {"logs": {"paths": ["log.jsonl"]}, "pii": {"names": False}, "datasets": {"v1": {"per_route": 9}}}
    write_config(tmp_path, **config, routes={"default": {"checks": [{"type": "tool-args"}]}})

    outcome = regress("compare", "--json")
    assert (outcome.code, outcome.rate("tool-args")["baseline"]) == (1, 1)
    assert "sam3@corp.io" in regress("golden", "--replaced").out
    next(tmp_path.rglob("*hash*key*")).unlink()
    assert "REGRESS_HASH_KEY" in regress("compare", "--json").text
