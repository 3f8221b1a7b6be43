import re

import pytest

import regress_pipeline
from regress_pipeline.example import write_example
from regress_pipeline_tests.projects import REPOSITORY, recorded_project, run

PAGE = (REPOSITORY / "docs" / "reports.md").read_text()


def test_importing_the_package_loads_nothing_heavy(tmp_path):
    code = "import sys, regress_pipeline; print(*{'pandas', 'pydantic', 'dagster'} & set(sys.modules))"
    done = run(tmp_path, "python", "-c", code)
    assert (done.code, done.out) == (0, "\n")


def test_the_frames_hold_every_case_and_the_page_names_their_columns(tmp_path, compare):
    recorded_project(tmp_path, ["yes", "yes", "no"], ["yes", "no", "yes"])
    with pytest.raises(regress_pipeline.RegressError, match="has not been compared"):
        regress_pipeline.load_comparison(project=tmp_path)
    compare()

    found = regress_pipeline.load_comparison("new", "v1", project=str(tmp_path))
    assert (found.verdict, found.stale, found.rates.candidate[0]) == ("pass", False, pytest.approx(2 / 3))
    assert found.cases[["case_id", "status", "baseline", "candidate"]].to_numpy().tolist() == [
        ["c0", "unchanged", 1, 1],
        ["c1", "regressed", 1, 0],
        ["c2", "fixed", 0, 1],
    ]
    assert list(found.replies.query("case_id == 'c1'").output) == ["yes", "no"]
    rows = re.findall(r"^\| `(\w+)` \| [^|]+ \| (.+) \|$", PAGE, re.MULTILINE)
    assert len(rows) == 5
    for frame, columns in rows:
        assert set(re.findall(r"`(\w+)`", re.sub(r"\(.*?\)", "", columns))) <= set(getattr(found, frame))


@pytest.mark.slow
def test_the_pages_code_runs_on_the_example(tmp_path, regress):
    write_example(tmp_path)
    regress("compare", "bad")
    regress("compare", "good")
    names = {}
    for code in re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL):
        exec(code, names)

    assert len(names["regressed"]) == 17
    assert "severity: 'unsafe' -> 'minor'" in set(names["reasons"].reason)
    assert set(names["slowest"].route) == {"billing"}
    assert names["by_model"].model.value_counts().to_dict() == {"bad": 3, "good": 3}
