import csv

import pytest

from regress_pipeline_tests.checks.judges.refereed import Shop, rulings_of
from regress_pipeline_tests.projects import recorded_project

pytestmark = pytest.mark.slow


@pytest.fixture
def rows(tmp_path, server, regress):
    shop = Shop(tmp_path, server, referee=False)
    shop.new = {0: {"city": "=1+1"}, 1: {"city": "Tromsø"}}
    regress("compare")
    assert regress("review", "--export", "changes.csv").code == 0
    with (tmp_path / "changes.csv").open(encoding="utf-8-sig", newline="") as file:
        return sorted(csv.DictReader(file), key=lambda row: row["case"])


def save(rows, path, delimiter=","):
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), delimiter=delimiter)
        writer.writeheader()
        writer.writerows([*rows, {}])


@pytest.mark.parametrize("delimiter", ",;")
def test_it_has_the_changes_alone_and_comes_back_as_excel_saves_it(rows, tmp_path, regress, delimiter):
    assert [(row["case"], row["ruling"]) for row in rows] == [("c0", ""), ("c1", "")]
    assert "Oslo" in rows[1]["before"] and rows[1]["candidate"].startswith("find(")
    assert "exists already" in regress("review", "--export", "changes.csv").err
    save([rows[0] | {"ruling": "Same "}, rows[1] | {"ruling": "BETTER"}], tmp_path / "back.csv", delimiter)

    assert regress("review", "--apply", "back.csv").code == 0

    assert [ruling for ruling, _ in rulings_of(regress("gate", "--json").diff).values()] == ["same", "better"]
    assert "replaces another ruling on c0 (same" in regress("review", "c0", "--as", "worse").out


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("fnd({})", "Did you mean 'find'?"),
        ("find(Oslo)", "not a JSON object"),
        ('find({"city": "Oslo"})', "production's own"),
    ],
)
def test_a_right_answer_that_cannot_be_one_names_its_line(rows, tmp_path, regress, typed, cause):
    save([rows[0] | {"right_answer": typed}], tmp_path / "back.csv")

    refused = regress("review", "--apply", "back.csv")

    assert refused.code == 2 and "back.csv:2" in refused.err and cause in refused.err


def test_the_placeholder_is_no_reason(rows, regress):
    assert "still WHY" in regress("accept", "c0", "--reason", "WHY").err


def test_the_terminal_shows_a_screen_unless_asked_for_more(tmp_path, regress):
    checks = [{"type": "contains", "value": "yes", "name": f"check{n}"} for n in range(60)]
    recorded_project(tmp_path, ["yes"] * 30, ["no " * 500] * 30, routes={"default": {"checks": checks}})

    assert len(regress("compare").out.splitlines()) < 35
    assert "check59" in regress("gate", "--verbose").out
