"""A person can compare every model in the Dagster UI, and read the verdicts there."""

import re
import shutil

import pytest
from playwright.sync_api import expect

from regress_pipeline_tests.browser import chromium_page
from regress_pipeline_tests.loopback import Fail
from regress_pipeline_tests.orchestration.serving import graphql, serving
from regress_pipeline_tests.orchestration.tickets import ticket_project
from regress_pipeline_tests.projects import REPOSITORY, live_project, stored_diff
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


class Person:
    """Someone at the browser, with a project of the models `old` and `new`."""

    def __init__(self, page, ui):
        self.page, self.ui = page, ui
        page.set_default_timeout(PATIENCE_SECONDS * 1000)

    def reads(self, path, *texts):
        self.page.goto(f"{self.ui}/{path}")
        for text in texts:
            self.page.get_by_text(text).first.wait_for()

    def runs(self):
        return graphql(self.ui, "{runsOrError {... on Runs {results {runId status}}}}")["results"]

    def launches(self, button):
        """Click, and give the runs that follow, newest first, once all have ended."""
        before = len(self.runs())
        button.click()
        wait_until(lambda: len(self.runs()) > before, "a run")
        self.page.goto("about:blank")  # Its polling would slow the runs.
        busy = re.compile("REQUESTED|QUEUED|START")
        wait_until(lambda: not busy.search(f"{graphql(self.ui, BACKFILLS)}{self.runs()}"), "the runs")
        return self.runs()[: -before or None]

    def materializes(self, path, *, model=None, only_failed=False):
        self.page.goto(f"{self.ui}/{path}")
        self.page.get_by_role("button", name=re.compile("Materialize.*…")).click()
        dialog = self.page.get_by_role("dialog").filter(has_text="Launch runs to")
        unchosen, dimensions = dialog.get_by_text("Select a partition"), 1 if model else 2

        def chooses_all():
            """The dialog forgets a click that comes while it loads."""
            for dimension in range(dimensions):
                dialog.get_by_role("button", name="All", exact=True).nth(dimension).click()
            self.page.wait_for_timeout(1000)
            return unchosen.count() == 2 - dimensions

        wait_until(chooses_all, "the partitions to be chosen")
        if model:
            unchosen.click()
            self.page.locator(f"label [data-tooltip='{model}']").click()
            dialog.get_by_text("Launch runs to").click()
        if only_failed:
            dialog.get_by_text("Backfill only failed and missing").click()
        return self.launches(dialog.get_by_role("button", name="Launch"))

    def resumes(self, run):
        self.reads(f"runs/{run['runId']}", "click Re-execute > From failure")
        self.page.locator("button[class*=dropdownArrow]").click()
        return self.launches(self.page.get_by_role("menuitem", name="From failure"))


def statuses(runs):
    return [run["status"] for run in runs]


def test_the_ui_says_what_the_files_say_and_its_buttons_buy_what_is_missing(tmp_path, server):
    compare, gate = "locations/regress/jobs/compare", "assets/diff?view=checks"
    a_cent = {"price": {"input": 100, "output": 0}, "max_retries": 0}

    def outage(seed):
        live_project(tmp_path, server, old=a_cent, new=a_cent | {"params": {"seed": seed}})
        server.answer = lambda call: Fail(503) if (call.model, call.message) == ("new", "q1") else "yes"

    def recovery():
        server.answer = lambda call: "yes"
        server.calls.clear()

    live_project(tmp_path, server, old=a_cent, new=a_cent)
    with serving(tmp_path) as ui, chromium_page() as page:
        person = Person(page, ui)

        assert set(statuses(person.materializes("asset-groups"))) == {"SUCCESS"}
        assert len(server.calls) == 6 and not (tmp_path / "data/drift").exists()
        person.reads("assets/baseline_drift", "This run bought nothing", "Jobs > refresh_baseline")
        person.reads("locations/regress/sensors/compare_new", "Compares each new model")

        assert statuses(person.materializes("assets/check_results", model="new")) == ["SUCCESS"]
        person.reads(gate, "stale: For a verdict, click Jobs > compare")
        expect(page.get_by_text("Succeeded", exact=True)).to_have_count(0)
        person.reads(
            "assets/diff?view=partitions&partition=v1|new", "the old reports were removed", "(withdrawn)"
        )

        outage(1)
        [broken] = person.materializes(compare, model="new")
        assert broken["status"] == "FAILURE" and stored_diff(tmp_path)["rates"]
        person.reads(gate, "new gave no reply to 1 case")
        recovery()
        assert statuses(person.resumes(broken)) == ["SUCCESS"]
        assert [call.message for call in server.calls] == ["q1"]
        person.reads("assets/baseline_outputs?view=partitions&partition=v1|new", "nothing")
        person.reads("assets/candidate_outputs?view=partitions&partition=v1|new", "1 reply, $0.0100")
        person.reads("assets/diff?view=partitions&partition=v1|new", "1 call, $0.0100")

        outage(2)
        assert statuses(person.materializes(compare, model="new")) == ["FAILURE"]
        recovery()
        assert statuses(person.materializes(compare, only_failed=True)) == ["SUCCESS"]
        assert [call.message for call in server.calls] == ["q1"]

        (tmp_path / "regress.yaml").write_text("{ [")
        reload = 'mutation {reloadRepositoryLocation(repositoryLocationName: "regress") {__typename}}'
        graphql(ui, reload)
        assert statuses(person.materializes(compare, model="new")) == ["FAILURE"]
        person.reads("assets/diff", "regress.yaml")
        expect(page.get_by_text("baseline of record")).to_have_count(0)
        person.reads(gate, "regress.yaml")
        page.get_by_text("Execution history").click()
        expect(page.get_by_role("row", name="v1|new").first).to_contain_text(
            re.compile("Failed.*regress.yaml")
        )
        assert [stored_diff(tmp_path, model=model)["verdict"] for model in ("old", "new")] == [
            "pass",
            "error",
        ]


def test_a_person_goes_from_a_red_gate_through_a_repair_to_a_promoted_model(tmp_path, server):
    jobs, gate = "locations/regress/jobs", "assets/diff?view=checks"
    ticket_project(tmp_path, server)
    with serving(tmp_path) as ui, chromium_page() as page:
        person = Person(page, ui)

        assert statuses(person.materializes(f"{jobs}/compare", model="new")) == ["FAILURE"]
        person.reads(gate, "To repair the prompt, click Jobs > fix > Materialize and pick v1 and new")

        both = statuses(
            person.materializes(f"{jobs}/fix")
        )  # A backfill, in which `old` has nothing to go on.
        assert sorted(both) == ["FAILURE", "SUCCESS"]
        person.reads("assets/prompt_repair?view=partitions&partition=v1|new", "default: proven", "write_fix")
        assert statuses(person.materializes(f"{jobs}/write_fix", model="new")) == ["SUCCESS"]
        person.reads("assets/prompt_repair", "Catalog > Reload definitions", "pick v1 and new-fixed")
        page.get_by_role("link", name="Catalog").click()
        page.get_by_role("button", name="Reload definitions").click()
        page.get_by_text(re.compile("reloaded", re.IGNORECASE)).first.wait_for()

        assert statuses(person.materializes(f"{jobs}/compare", model="new-fixed")) == ["SUCCESS"]
        person.reads("assets/diff", "click Jobs > promote > Launchpad, set `model: new-fixed`")
        person.reads(f"{jobs}/promote/playground", "refreshed")
        page.locator(".CodeMirror").get_by_text("model", exact=True).click()
        for key in ("End", *["Backspace"] * len("null")):
            page.keyboard.press(key)
        page.keyboard.insert_text("new-fixed")
        [promoted] = person.launches(page.get_by_role("button", name="Launch Run"))
        person.reads(f"runs/{promoted['runId']}", "new-fixed is now the baseline of record for v1")

        person.reads("assets/diff", "new-fixed is the baseline of record now")
        expect(page.get_by_text("pass", exact=True)).to_have_count(0)
        person.reads("assets/diff?view=partitions&partition=v1|new", "It is out of date")
        expect(page.get_by_text("fail", exact=True)).to_have_count(0)
        person.reads(gate, "stale")
        expect(page.get_by_text("Succeeded", exact=True)).to_have_count(0)
    assert '"new-fixed"' in (tmp_path / "data/baselines/v1.jsonl").read_text().splitlines()[0]
