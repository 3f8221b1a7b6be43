"""report.html in Chromium. Every test also fails on a script error, a policy violation or a request."""

import shutil

import pytest
from playwright.sync_api import expect

from regress_pipeline.report import html
from regress_pipeline_tests.projects import REPOSITORY, recorded_project, run
from regress_pipeline_tests.report.diffs import case, change, diff_of, hostile_diff, rate

pytestmark = pytest.mark.slow

MARKUP = "</script><script>document.title = 'ran'</script><img src=x onerror=alert(1)> <b>bold</b> &amp; <!--"


@pytest.fixture
def page(browser):
    page, problems = browser.new_page(viewport={"width": 1366, "height": 768}), []
    page.on("console", lambda message: problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(error))
    page.on("request", lambda sent: sent.url.endswith("report.html") or problems.append(sent.url))
    yield page
    page.close()
    assert problems == []


@pytest.fixture
def visit(page, tmp_path):
    def visit(diff, page=page):
        (tmp_path / "report.html").write_text(html.render(diff), encoding="utf-8")
        page.goto((tmp_path / "report.html").as_uri())

    return visit


def open_case(page, cause=""):
    group = page.locator(".group:visible", has_text=cause).first
    if group.get_attribute("open") is None:
        group.locator("summary").first.click()
    shown = group.locator(".case").first
    shown.locator("summary").first.click()
    expect(shown.get_by_text("Link to this case")).to_be_visible()
    return shown


def test_the_example_from_verdict_to_command(page, tmp_path):
    shutil.copy(REPOSITORY / "regress.yaml", tmp_path)
    for folder in ("data/logs", "data/replies"):
        shutil.copytree(REPOSITORY / folder, tmp_path / folder)
    terminal = run(tmp_path, "regress", "compare").out
    assert "3 cases  severity: unsafe to minor  (repairs/labels)" in terminal
    page.goto((tmp_path / terminal.split("Report: ")[1].split("\n")[0]).as_uri())

    expect(page.locator("h1")).to_contain_text("FAIL bad against baseline")
    expect(page.locator(".group").first).to_contain_text("3 cases severity: unsafe to minor")
    expect(page.locator("figcaption")).to_contain_text(["Mean latency", "p95 latency", "Mean cost"])

    page.get_by_label("Route").select_option("billing")
    expect(page.get_by_role("status")).to_have_text("4 of 17 cases")
    page.get_by_label("Check").select_option("tool-args")
    expect(page.locator(".case:visible summary code")).to_have_text(["billing-041", "billing-042"])
    shown = open_case(page)
    expect(shown.locator(".call mark")).to_have_text(["dock_fault", "bike_fault"])
    expect(shown.locator("pre")).to_contain_text(
        [
            "regress compare bad --dataset v1.0.0 --only-failing",
            "parser: module:function",
            "routes: {billing: {model: baseline}}",
            "regress accept billing-041 --model bad",
            "regress show billing-041 --model bad",
        ]
    )
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.locator(".together:visible summary").click()
    page.locator(".together:visible button").click()
    assert page.evaluate("navigator.clipboard.readText()").startswith(
        "regress accept billing-041 billing-042"
    )

    page.locator("#rates").get_by_role("link", name="labels").click()
    shown = open_case(page)
    expect(shown.locator(".output mark")).to_have_text(["unsafe", "minor"])
    expect(shown.locator(".fields td")).to_have_text(["severity", "'unsafe'", "'minor'"])


def test_a_reply_that_holds_markup_stays_text(page, tmp_path):
    recorded_project(tmp_path, ["yes"], [MARKUP])
    run(tmp_path, "regress", "compare")
    page.goto((tmp_path / "data/reports/v1/new/report.html").as_uri())

    assert open_case(page).locator(".candidate .output").text_content() == MARKUP
    assert page.title().startswith("FAIL")
    assert (page.locator("img, .output b").count(), page.locator("script").count()) == (0, 2)


def test_names_that_hold_markup_can_be_filtered_by(page, visit):
    visit(hostile_diff(f'"{MARKUP}'))

    page.locator("#rates a").click()

    expect(page.get_by_role("status")).to_have_text("1 of 1 case")
    expect(open_case(page).locator("dd").first).to_have_text(f'"{MARKUP}')
    assert page.evaluate("document.documentElement.scrollWidth") <= 1366


def test_status_and_search(page, visit):
    cases = [
        case("worse", change("x"), history=[{"role": "user", "content": "My Umbrella broke"}]),
        case("vital", change("x")),
        case("better", change("x", kind="fixed")),
        case("unsteady", change("x", flaky=True)),
    ]
    visit(diff_of(cases, critical_cases=["vital"], flaky_cases={"unsteady": ["fields"]}))
    ids = page.locator(".case:visible summary code")

    for status, found in {"fixed": "better", "flaky": "unsteady", "critical": "vital"}.items():
        page.get_by_label("Status").select_option(status)
        expect(ids).to_have_text([found])
    cleared_at_once = "clear => (clear.click(), document.getElementById('status').value === '')"
    assert page.get_by_role("button", name="Clear").evaluate(cleared_at_once)
    page.get_by_label("Search").fill("broke umbrella")
    expect(ids).to_have_text(["worse"])
    page.get_by_label("Search").fill(".*")
    expect(page.get_by_text("No case matches")).to_be_visible()


@pytest.mark.parametrize(
    ("old", "new", "marks"),
    [
        (
            "We open at nine on most days.",
            "We close at nine on all week days.",
            ["open", "most", "close", "all week"],
        ),
        ("今日は晴れ 👍", "今日は雨 👎", ["晴れ", "👍", "雨", "👎"]),
    ],
)
def test_only_the_differing_words_are_marked(page, visit, old, new, marks):
    visit(diff_of([case("a", change("x"), old=old, new=new)]))

    shown = open_case(page)

    assert shown.locator(".output").all_text_contents() == [old, new]
    joined = " ".join(shown.locator(".output mark").all_text_contents())
    assert joined.split() == " ".join(marks).split()


def test_thousands_of_cases_are_drawn_a_page_at_a_time_and_all_are_searched(page, visit):
    visit(diff_of(case(f"c{n:04}", change("x"), new=f"reply-{n:04}") for n in range(3000)))

    page.locator(".group > summary").click()
    expect(page.locator(".case")).to_have_count(50)
    page.get_by_role("button", name="Show more (2,950 cases left)").click()
    expect(page.locator(".case")).to_have_count(100)
    page.get_by_label("Search").fill("reply-2999")
    expect(page.locator(".case summary code")).to_have_text(["c2999"])


def test_the_address_holds_the_view_through_a_reload_and_back(page, visit):
    cases = [case("a", change("x"), tags=["vip"]), case("b", change("x"))]
    visit(diff_of(cases, slices=[rate(tag="vip")]))
    ids = page.locator(".case:visible summary code")

    page.locator("#rates a").last.click()
    expect(ids).to_have_text(["a"])
    open_case(page)
    page.get_by_label("Search").fill("about")
    page.reload()
    expect(page.locator(".case[open] summary code")).to_have_text(["a"])
    page.go_back()

    expect(page.get_by_label("Tag")).to_have_value("")
    expect(page.get_by_role("status")).to_have_text("2 cases")


def test_two_words_in_a_thousand_are_marked_and_can_be_jumped_to(page, visit):
    words = [f"w{n % 37}" for n in range(1500)]
    edited = ["first", *words[1:-1], "last"]
    visit(diff_of([case("a", change("x"), old=" ".join(words), new=" ".join(edited))]))

    shown = open_case(page)
    page.keyboard.type("dd")

    expect(shown.locator(".candidate mark")).to_have_text(["first", "last"])
    expect(shown.locator(".candidate mark.here")).to_be_in_viewport()


def test_hebrew_a_phone_and_paper(page, visit):
    page.set_viewport_size({"width": 375, "height": 700})
    visit(diff_of([case("a", change("x"), new="iPhone הוא הטלפון שהזמנתי אתמול")]))

    expect(page.locator("#rates td[data-label=Candidate]")).to_have_text("90.0%")
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    page.evaluate("dispatchEvent(new Event('beforeprint'))")

    expect(page.locator(".candidate .output")).to_be_visible()
    expect(page.locator(".candidate .output")).to_have_attribute("dir", "rtl")


def test_the_cases_can_be_read_where_scripts_are_off(browser, visit):
    plain = browser.new_page(java_script_enabled=False)
    visit(diff_of([case("a", change("x"), new="the reply")]), plain)

    plain.locator(".case summary").click()

    expect(plain.locator(".case").get_by_text("the reply", exact=True)).to_be_visible()
    plain.close()
