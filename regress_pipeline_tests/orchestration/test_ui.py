"""A person can run a comparison in the Dagster UI and read its verdict there."""

import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from playwright.sync_api import Page, expect

from regress_pipeline_tests.browser import chromium_page

pytestmark = pytest.mark.slow

CHECKOUT = Path(__file__).parents[2]
PATIENCE_SECONDS = 180


def wait_until(happened, what: str) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not happened():
        assert time.monotonic() < deadline, f"Gave up waiting for {what}."
        time.sleep(0.5)


@pytest.fixture
def ui(tmp_path):
    """The address of Dagster and its daemon, serving a copy of the example."""
    for folder in ("data/logs", "data/replies"):
        shutil.copytree(CHECKOUT / folder, tmp_path / folder)
    for name in ("regress.yaml", "dagster.yaml", "workspace.yaml"):
        shutil.copy(CHECKOUT / name, tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    server = subprocess.Popen(
        [sys.executable, "-m", "dagster", "dev", "-w", "workspace.yaml", "-h", "127.0.0.1", "-p", str(port)],
        cwd=tmp_path,
        env=os.environ | {"DAGSTER_HOME": str(tmp_path), "REGRESS_PROJECT": str(tmp_path)},
        # A background job inherits an ignored SIGINT, and Dagster then ignores SIGTERM too.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )

    def listening() -> bool:
        assert server.poll() is None, "Dagster stopped."
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", port)) == 0

    try:
        wait_until(listening, "the webserver")
        yield f"http://127.0.0.1:{port}"
    finally:
        server.terminate()
        server.wait(PATIENCE_SECONDS)


def materialize(page: Page, ui: str, model: str) -> None:
    page.goto(f"{ui}/locations/regress/jobs/compare")
    page.get_by_role("button", name="Materialize all").click()
    dialog = page.get_by_role("dialog").filter(has_text="Launch runs to")
    dialog.get_by_role("button", name="All", exact=True).first.click()  # The example has one dataset.
    dialog.get_by_text("Select a partition").last.click()
    page.get_by_role("menuitem").filter(has_text=model).click()
    dialog.get_by_text("Launch runs to").click()  # Closes the menu.
    dialog.get_by_role("button", name="Launch 1 run").click()
    dialog.wait_for(state="hidden")


def open_gate(page: Page, ui: str, verdict: str) -> None:
    def shown() -> bool:
        page.goto(f"{ui}/assets/diff?view=checks")
        page.get_by_text("Latest execution").wait_for()
        page.wait_for_timeout(2000)
        return page.get_by_role("row", name=f"verdict {verdict}").is_visible()

    wait_until(shown, f"the verdict {verdict}")


def test_materializing_by_clicking_shows_a_red_gate_for_bad_and_a_green_one_for_good(ui):
    with chromium_page() as page:
        page.set_default_timeout(PATIENCE_SECONDS * 1000)
        for model, verdict, result in (("bad", "fail", "Failed"), ("good", "pass", "Passed")):
            materialize(page, ui, model)
            open_gate(page, ui, verdict)
            latest = re.compile(rf"Evaluation result\s*{result}.*Partition\s*v1\.0\.0\|{model}")
            expect(page.locator("body")).to_contain_text(latest)

            page.get_by_role("row", name="table").get_by_text("Show Markdown").click()
            row = page.get_by_role("dialog").get_by_role("row", name="repairs is-json")
            expect(row).to_be_visible()
            assert ("regressed" in row.inner_text()) == (model == "bad")
