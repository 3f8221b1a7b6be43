"""The review page in Chromium: served by `regress review`, and as a file."""

import http.client
import re
import subprocess
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from regress_pipeline_tests.checks.judges.refereed import Shop, rulings_of
from regress_pipeline_tests.loopback import Fail, Say
from regress_pipeline_tests.projects import BIN, stored_diff

pytestmark = pytest.mark.slow

NOTE = "<img src=x onerror=alert(1)> fine"


@contextmanager
def served(root):
    with subprocess.Popen(
        [BIN / "regress", "review"], cwd=root, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            yield process.stdout.readline().split()[-1]
        finally:
            process.terminate()


def report(root):
    return (root / "data/reports/v1/new/report.html").as_uri()


def test_the_served_page_goes_from_red_to_green_by_keyboard_and_loses_nothing(shop, page, regress):
    with served(shop.root) as address:
        page.goto(address)
        expect(page.locator("#left")).to_have_text("5 left")
        page.keyboard.type(f"xm{NOTE}\nwus")
        expect(page.locator("#left")).to_have_text("2 left")
        expect(page.locator("#verdict")).to_have_text("FAIL")

        other = page.context.new_page()
        other.goto(address)
        expect(other.locator("#left")).to_have_text("2 left")
        other.keyboard.type(f"xm{NOTE}\nb")
        expect(other.locator("#verdict")).to_have_text("PASS")
        other.close()
        page.goto(f"{address}#case=c3")
        page.reload()
        expect(page.locator(".case[open] .ruling")).to_contain_text(NOTE)
        assert page.locator("img").count() == 0

    after = regress("gate", "--json")
    assert [ruling for ruling, _ in rulings_of(after.diff).values()] == ["same"] * 3 + ["better"] * 2
    assert after.code == 0


def test_the_file_keeps_decisions_and_its_sheet_applies_after_a_newer_run(shop, page, regress):
    page.goto(report(shop.root))
    page.keyboard.type("xs")
    page.reload()
    expect(page.locator("#left")).to_have_text("2 left")
    page.keyboard.type("s")
    expect(page.locator("#verdict")).to_have_text("PASS")
    with page.expect_download() as download:
        page.keyboard.type("e")
    shop.change("new", neither=[4])
    regress("compare", "--refresh")

    assert regress("review", "--apply", str(download.value.path().rename(shop.root / "r.jsonl"))).code == 0

    rulings = [ruling for ruling, _ in rulings_of(regress("gate", "--json").diff).values()]
    assert rulings == ["same"] * 4 + [None]


def test_a_typed_right_answer_passes_the_model_that_gives_it(shop, page, regress):
    with served(shop.root) as address:
        page.goto(f"{address}#case=c3")
        page.keyboard.type("r")
        page.get_by_label("What is the right one").fill('find({"city": "Tromsø"})')
        page.get_by_role("button", name="Save").click()
        expect(page.locator(".rules")).to_contain_text("1 wrong on both sides")
    shop.new[3] = {"city": "Tromsø"}

    assert "c3" in regress("compare", "--refresh", "--json").diff["fixed_cases"]


def test_the_referees_reason_shows_only_after_the_choice(tmp_path, server, page, regress):
    Shop(tmp_path, server).change("new", same=[0])
    regress("compare")
    page.goto(f"{report(tmp_path)}#case=c0")

    expect(page.locator(".case[open]")).not_to_contain_text("By the map.")
    page.keyboard.type("w")

    expect(page.locator("#said")).to_contain_text("By the map.")


def test_the_server_answers_only_its_own_page(shop):
    with served(shop.root) as address:
        own = urlsplit(address)

        def status(method, path, **headers):
            connection = http.client.HTTPConnection(own.netloc)
            connection.request(method, path, "{}" if method == "POST" else None, headers)
            answer = connection.getresponse()
            assert answer.headers["Cache-Control"] == "no-store"
            return answer.status

        assert status("GET", own.path) == 200
        assert status("POST", f"{own.path}decisions", Origin=f"http://{own.netloc}") == 400
        assert status("DELETE", f"{own.path}decisions/none", Origin=f"http://{own.netloc}") == 409
        assert status("GET", "/") == status("GET", own.path, Host="example.test") == 403
        assert status("POST", f"{own.path}decisions", Origin="http://example.test") == 403
        assert status("POST", f"{own.path}decisions") == 403


@pytest.mark.parametrize("verdict", ["pass", "fail", "error", "inconclusive"])
def test_the_numbers_agree_with_diff_json(tmp_path, server, page, regress, verdict):
    advisory = {"type": "not-contains", "value": "Hm", "advisory": True}
    gate = {"min_cases": 99} if verdict == "inconclusive" else {}
    shop = Shop(tmp_path, server, checks=[advisory], result="a shop", gate=gate)
    shop.change("new", better=[0], worse=[1, 2, 3, 4, 6, 7] if verdict in ("fail", "error") else [])
    answer = server.answer
    odd = {("old", "q9", False): Fail(400)} if verdict == "error" else {}
    odd["new", "q5", True] = Say("Hm")
    server.answer = lambda call: odd.get((call.model, call.message, bool(call.results))) or answer(call)
    regress("compare")
    diff = stored_diff(tmp_path)
    page.goto(report(tmp_path))

    assert diff["verdict"] == verdict == page.locator(".stamp").inner_text().lower()
    for status in ("regressed", "fixed"):
        count = len(diff[f"{status}_cases"])
        words = "look worse" if (status, verdict) == ("regressed", "error") else status
        expect(page.locator(".figures")).to_contain_text(f"{count} {words}")
        expect(page.locator(f".routes td[data-label={status.title()}]")).to_have_text(str(count))
        if count:
            page.get_by_label("Status").select_option(status)
            expect(page.get_by_role("status")).to_have_text(re.compile(f"^{count} of"))
    for row, rate in zip(page.locator(".rates tbody tr").all(), diff["rates"], strict=True):
        _, before, after, change, _ = row.locator("td[data-label]").all_inner_texts()
        assert [before, after] == [f"{rate[side]:.1%}" for side in ("baseline", "candidate")]
        moved = "-" if rate["errored"] else f"{100 * (rate['candidate'] - rate['baseline']):+z.1f}"
        assert change.split()[0] == moved
    if verdict == "error":
        page.goto(f"{report(tmp_path)}#case=c9")
        expect(page.locator(".case[open]")).to_contain_text("HTTP 400")
