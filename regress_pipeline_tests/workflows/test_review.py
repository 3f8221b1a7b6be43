import json

import pytest

import regress_pipeline
from regress_pipeline_tests.checks.judges.refereed import Shop, rulings_of
from regress_pipeline_tests.projects import write_lines

pytestmark = pytest.mark.slow


@pytest.fixture
def shop(tmp_path, server, regress):
    shop = Shop(tmp_path, server, cases=4, referee=False)
    shop.change("new", same=[0], better=[1])
    assert regress("compare").code == 1
    server.calls.clear()
    return shop


def recorded(root):
    return [
        json.loads(line) for path in root.glob("data/rulings/*") for line in path.read_text().splitlines()
    ]


def test_a_persons_ruling_buys_nothing_and_the_gate_decides_again(shop, regress):
    assert "c0: changed, not reviewed" in regress("review", "--list").out

    assert regress("review", "c0", "c1", "--as", "same", "--reason", "Both name Oslo.").code == 0
    done = regress("gate", "--json")

    assert (done.code, shop.server.calls) == (0, [])
    first = recorded(shop.root)[0]
    assert (first["case"], first["reason"], first["time"][:2]) == ("c0", "Both name Oslo.", "20")
    assert rulings_of(done.diff)["c0"] == ("same", first["author"]) and first["author"]
    cases = regress_pipeline.load_comparison().cases.set_index("case_id")
    assert cases.loc["c0", ["status", "ruling", "candidate"]].tolist() == ["unchanged", "same", 1]


def test_a_later_ruling_outranks_an_earlier_one_in_a_file_of_its_own(shop, regress):
    regress("review", "c0", "c1", "--as", "same")
    regress("review", "c1", "--as", "worse")

    assert list(regress("compare", "--json").diff["regressed_cases"]) == ["c1"]
    assert len(list(shop.root.glob("data/rulings/*"))) == 2


def test_it_holds_for_the_answer_in_any_model_and_version_but_not_for_another_answer(shop, regress):
    regress("review", "c0", "c1", "--as", "same")
    versions = {"v1": {"file": "cases.jsonl"}, "v2": {"file": "cases.jsonl"}}
    later = Shop(
        shop.root, shop.server, cases=4, referee=False, datasets=versions, new={"params": {"seed": 1}}
    )
    later.change("new", same=[0], worse=[1])

    diff = regress("compare", "--json").diff

    assert (diff["dataset"], list(diff["regressed_cases"])) == ("v2", ["c1"])


def test_a_person_outranks_the_referee_and_may_excuse_a_critical_case(tmp_path, server, regress):
    shop = Shop(tmp_path, server, cases=4, gate={"samples": 1, "critical": ["c2"]})
    shop.change("new", same=[0, 2], worse=[1])
    regress("compare")

    regress("review", "c0", "--as", "worse")
    regress("review", "c1", "c2", "--as", "same")

    assert list(regress("gate", "--json").diff["regressed_cases"]) == ["c0"]


def test_a_loop_that_is_ruled_same_must_be_played_on_before_it_passes(tmp_path, server, regress):
    found = {"type": "contains", "value": "Found it"}
    shop = Shop(tmp_path, server, cases=4, checks=[found], result="it", referee=False, gate={"samples": 1})
    shop.change("new", same=[0])
    regress("compare")
    regress("review", "c0", "--as", "same")

    assert regress("gate").code == 3
    done = regress("compare", "--json")
    assert (done.code, done.rate("contains")["n"]) == (0, 4)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "case,ruling,reason\nc0,same,Fine\nc1,better,\nc2,same,\nc3,,\n"),
        ("excel.CSV", "\ufeffCase;Ruling;Notes\r\nc0 ;Same;\r\nc1;BETTER;x\r\n;;\r\n"),
        (
            "a.jsonl",
            '{"case": "c0", "ruling": "same", "reason": null}\n\n{"case": "c1", "ruling": "better"}\n',
        ),
    ],
)
def test_a_sheet_is_read_as_people_save_it(shop, regress, name, text):
    (shop.root / name).write_text(text, newline="")

    assert regress("review", "--apply", name).code == 0

    assert {row["case"]: row["ruling"] for row in recorded(shop.root)} == {"c0": "same", "c1": "better"}


@pytest.mark.parametrize(
    ("row", "said"),
    [
        ("c1,beter,", "Did you mean 'better'?"),
        ("c11,same,", "Did you mean 'c1'?"),
        ("c0,worse,", "an earlier row gives c0 another ruling"),
        ("c1,same,1.2E+19", "not a key from the report"),
        ("c1", "fewer cells"),
    ],
)
def test_a_bad_row_names_its_line_and_nothing_is_applied(shop, regress, row, said):
    (shop.root / "a.csv").write_text(f"case,ruling,answer\nc0,same,\n{row}\n")

    done = regress("review", "--apply", "a.csv")

    assert (done.code, "a.csv:3: " in done.err, said in done.err, recorded(shop.root)) == (2, True, True, [])


def test_a_row_that_names_an_answer_is_about_that_answer(shop, regress):
    answer = regress("gate", "--json").diff["rulings"]["c0"]["answer"]
    other = Shop(shop.root, shop.server, cases=4, referee=False, new={"params": {"seed": 1}})
    other.change("new", worse=[0])
    regress("compare")
    write_lines(shop.root / "a.jsonl", [{"case": "c0", "ruling": "same", "answer": answer}])

    assert regress("review", "--apply", "a.jsonl").code == 0

    assert list(regress("gate", "--json").diff["regressed_cases"]) == ["c0"]
    Shop(shop.root, shop.server, cases=4, referee=False)
    assert list(regress("compare", "--json").diff["regressed_cases"]) == ["c1"]


def test_a_case_that_did_not_change_cannot_be_ruled_on(shop, regress):
    done = regress("review", "c3", "--as", "same")

    assert (done.code, "failed no comparison check" in done.out, recorded(shop.root)) == (2, True, [])


def test_a_damaged_file_of_rulings_is_named(shop, regress):
    regress("review", "c0", "--as", "same")
    (path,) = shop.root.glob("data/rulings/*")
    path.write_text(path.read_text() + "<<<<<<< HEAD\n")

    assert f"{path.name}:2: " in regress("gate").err
