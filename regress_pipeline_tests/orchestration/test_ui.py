"""A person can compare every model in the Dagster UI, and read the verdicts there."""

import re
import shutil

import pytest
from playwright.sync_api import expect

from regress_pipeline_tests.browser import chromium_page
from regress_pipeline_tests.orchestration.serving import graphql, serving
from regress_pipeline_tests.projects import REPOSITORY, stored_diff
from regress_pipeline_tests.servers import PATIENCE_SECONDS, wait_until

pytestmark = pytest.mark.slow

BACKFILLS = "{partitionBackfillsOrError {... on PartitionBackfills {results {status}}}}"


@pytest.fixture
def ui(tmp_path):
    """The address of Dagster, serving a copy of the example."""
    for folder in ("data/logs", "data/replies"):
        shutil.copytree(REPOSITORY / folder, tmp_path / folder)
    shutil.copy(REPOSITORY / "regress.yaml", tmp_path)
    with serving(tmp_path) as address:
        yield address


def opened(page, key):
    page.keyboard.press("Escape")
    page.get_by_role("row", name=re.compile(f"^{key} ")).get_by_text("Show Markdown").click()
    return page.get_by_role("dialog").last


def test_a_backfill_over_models_by_clicking_shows_why_bad_is_red(ui, tmp_path):
    with chromium_page() as page:
        page.set_default_timeout(PATIENCE_SECONDS * 1000)
        page.goto(f"{ui}/locations/regress/jobs/compare")
        page.get_by_role("button", name="Materialize all").click()
        dialog = page.get_by_role("dialog").filter(has_text="Launch runs to")
        for dimension in range(2):
            dialog.get_by_role("button", name="All", exact=True).nth(dimension).click()
        dialog.get_by_role("button", name=re.compile("Launch.*backfill")).click()
        dialog.wait_for(state="hidden")
        page.goto("about:blank")  # Its polling would slow the runs.

        wait_until(lambda: re.search("COMPLETED|FAILED", str(graphql(ui, BACKFILLS))), "the backfill")
        verdicts = {m: stored_diff(tmp_path, "v1.0.0", m)["verdict"] for m in ("baseline", "good", "bad")}
        assert verdicts == {"baseline": "pass", "good": "pass", "bad": "fail"}

        page.goto(f"{ui}/assets/diff?view=checks")
        page.get_by_text("Execution history").click()
        for model, result in (("bad", "Failed"), ("good", "Passed")):
            assert result in page.get_by_role("row", name=f"v1.0.0|{model}").inner_text()

        page.goto(f"{ui}/assets/diff?view=partitions&partition=v1.0.0|bad")
        assert "regressed" in opened(page, "table").get_by_role("row", name="repairs is-json").inner_text()
        expect(opened(page, "top_causes")).to_contain_text("severity: unsafe to minor")
        picture = opened(page, "chart").get_by_role("img", name="Pass rates")
        assert picture.evaluate("image => image.decode().then(() => image.naturalWidth)") > 0
        expect(page.locator("body")).to_contain_text("data/reports/v1.0.0/bad/report.html")
