"""What a reviewer meets in Chromium, from the first screen to the end of a review."""

import csv
import json

import pytest
import yaml
from playwright.sync_api import expect

from regress_pipeline.model.diff import ShownReply
from regress_pipeline.model.finding import Finding
from regress_pipeline.report import html
from regress_pipeline_tests.checks.judges.refereed import Shop, rulings_of
from regress_pipeline_tests.checks.judges.test_preference import contest
from regress_pipeline_tests.projects import stored_diff
from regress_pipeline_tests.report.diffs import case, change, diff_of
from regress_pipeline_tests.workflows.test_review_server import report, served

pytestmark = pytest.mark.slow
expect.set_options(timeout=30_000)


def apply_download(page, root, regress):
    with page.expect_download() as download:
        page.keyboard.type("e")
    return regress("review", "--apply", str(download.value.path().rename(root / "r.jsonl")))


def rule(page, root, **rulings):
    for name, key in rulings.items():
        page.goto(f"{report(root)}#case={name}")
        expect(page.locator("#target")).to_have_text(f"Rule on {name}")
        page.keyboard.type(key)


def visit(page, root, *cases, **fields):
    (root / "report.html").write_text(html.render(diff_of(cases, **fields)), encoding="utf-8")
    page.goto(f"{(root / 'report.html').as_uri()}#case={cases[0].id}")
    return page.locator(".case[open]")


def test_prose_opens_with_the_deciding_figure_and_its_pairs_are_ruled_like_any_change(
    tmp_path, server, page, regress
):
    contest(tmp_path, server, 10, lambda n: "old")
    answer = server.answer
    server.answer = lambda call: answer(call).replace("On q", "Reply B is more accurate on q")
    regress("compare")
    page.goto(report(tmp_path))

    expect(page.locator(".verdict")).to_contain_text("preferred in 10 cases and the new one's in 0")
    assert "100.0%" not in page.locator(".verdict").inner_text()
    for answer in page.locator(".answer").all():
        expect(answer).to_be_in_viewport(ratio=1)
    rule(page, tmp_path, c0="b", c1="s", c2="w", c3="s")
    expect(page.locator(".case[open] .checks")).to_contain_text("The baseline is more accurate")
    expect(page.locator(".stamp")).to_have_text("PASS (estimate)")
    expect(page.get_by_text("Can we ship?")).to_be_hidden()

    apply_download(page, tmp_path, regress)
    assert regress("gate").code == 0
    page.evaluate("localStorage.clear()")
    page.reload()
    for name, word in {"c0": "better", "c1": "same", "c2": "worse"}.items():
        page.goto(f"{report(tmp_path)}#case={name}")
        expect(page.locator(".case[open]", has_text=name).locator(".state")).to_have_text(word)
    assert "worse reply" not in page.content()
    assert "10 pairs" in regress("review", "--list").out
    assert "Wrote 10 changes" in regress("review", "--export", "all.csv").out


@pytest.mark.parametrize("rulings", [{"better": [0]}, {"worse": range(20), "same": range(20, 30)}])
def test_a_route_stays_regressed_when_some_of_its_changes_are_excused(
    tmp_path, server, page, regress, rulings
):
    Shop(tmp_path, server, cases=40, referee=False).change("new", worse=range(30))
    regress("compare")
    for ruling, numbers in rulings.items():
        regress("review", *(f"c{n}" for n in numbers), "--as", ruling)

    assert regress("gate").code == 1
    page.goto(report(tmp_path))
    expect(page.locator(".routes .badge")).to_have_text("regressed")
    expect(page.locator(".rates tr", has_text="tool-args").locator(".badge")).to_have_text("regressed")


def test_a_finished_review_has_one_verdict_and_a_double_click_is_one_ruling(shop, page):
    with served(shop.root) as address:
        page.goto(address)
        page.keyboard.type("x")
        page.get_by_role("button", name="Better").dblclick()
        expect(page.locator("#left")).to_have_text("2 left")
        page.keyboard.type("s")
        for _ in ("at once", "after a reload"):
            expect(page.locator("#since")).to_contain_text("The review is done.")
            expect(page.locator(".stamp")).to_have_text("PASS")
            expect(page.locator(".routes .badge")).to_have_text("ok")
            assert "FAIL" not in page.locator("body").inner_text()
            page.reload()


def test_the_file_remembers_who_ruled_and_filters_by_ruling(shop, page, regress):
    page.goto(report(shop.root))
    page.get_by_label("Your name").fill("Rue Viewer")
    page.keyboard.press("Enter")
    rule(page, shop.root, c3="w")
    again = page.context.new_page()
    page.close()
    again.goto(report(shop.root))

    for word, found in {"worse": "1 of 5 cases", "not reviewed": "4 of 5 cases"}.items():
        again.get_by_label("Ruling").select_option(word)
        expect(again.get_by_role("status")).to_have_text(found)
    apply_download(again, shop.root, regress)
    assert rulings_of(regress("gate", "--json").diff)["c3"] == ("worse", "Rue Viewer")


def test_a_right_answer_that_cannot_be_one_is_refused_in_place(shop, page):
    wrong = {
        "find(Oslo)": "not a JSON object",
        "fnd({})": "no tool",
        'find({"city": "Oslo"})': "production's",
    }
    with served(shop.root) as address:
        for place in (report(shop.root), address):
            page.goto(f"{place}#case=c3")
            page.keyboard.type("mA note\nr")
            for typed, cause in wrong.items():
                page.get_by_label("What is the right one").fill(typed)
                page.get_by_role("button", name="Save").click()
                expect(page.locator("#refusal")).to_contain_text(cause)
            expect(page.locator("#target")).to_have_text("Rule on c3")
            expect(page.locator("#left")).to_have_text("5 left")


def test_a_sheet_names_its_row_and_case_and_ignores_a_column_with_no_heading(shop, page, regress):
    regress("review", "--export", "out.csv")
    with (shop.root / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        header, first, second, *_ = csv.reader(file)

    def apply(ruling, answer):
        with (shop.root / "in.csv").open("w", newline="") as file:
            rows = [[*first[:7], "two\nlines", *first[8:]], [*second[:6], ruling, "", "", answer, "mine"]]
            csv.writer(file).writerows([header, *rows])
        return regress("review", "--apply", "in.csv")

    assert f"row 3: case {second[0]}: 'wrose' is not a ruling" in " ".join(
        apply("wrose", second[-1]).err.split()
    )
    assert f"is that of {first[0]}" in " ".join(apply("worse", first[-1]).err.split())
    assert apply("worse", second[-1]).code == 0
    with served(shop.root) as address:
        page.goto(f"{address}#ruling=worse")
        expect(page.locator(".case:visible summary code")).to_have_text([second[0]])


def test_a_tab_undoes_its_own_and_tells_of_a_newer_run_and_of_a_stopped_server(shop, page, regress):
    with served(shop.root) as address:
        other = page.context.new_page()
        for tab, name in ((page, "c0"), (other, "c3")):
            tab.goto(f"{address}#case={name}")
            tab.keyboard.type("s")
            expect(tab.locator("#verdict")).to_have_text("FAIL")
        regress("compare")
        page.evaluate("dispatchEvent(new Event('focus'))")
        expect(page.locator("#newer")).to_be_visible()
        page.keyboard.type("u")
        expect(page.locator("#said")).to_have_text("Undone: same for c0.")
        expect(page.locator("#verdict")).not_to_have_text("deciding…")
        expect(page.locator("#left")).to_have_text("4 left")

    page.keyboard.type("w")

    expect(page.locator("#verdict")).to_have_text("UNKNOWN")
    expect(page.locator("#fault")).to_contain_text("Not saved")
    expect(page.locator("#target")).to_have_text("Rule on c0")


def test_a_review_needs_no_endpoint_in_its_shell(tmp_path, server, page, regress, monkeypatch):
    Shop(tmp_path, server, referee=False).change("new", same=[0, 1, 2])
    config = tmp_path / "regress.yaml"
    settings = yaml.safe_load(config.read_text())
    for entry in settings["models"].values():
        monkeypatch.setenv("OPENAI_BASE_URL", entry.pop("base_url"))
    monkeypatch.setenv("OPENAI_API_KEY", "synthetic")
    config.write_text(json.dumps(settings))
    assert regress("compare").code == 1
    monkeypatch.delenv("OPENAI_BASE_URL")
    monkeypatch.delenv("OPENAI_API_KEY")

    with served(tmp_path) as address:
        page.goto(address)
        expect(page.locator("#verdict")).to_have_text("FAIL")
        page.keyboard.type("xs")
        expect(page.locator("#verdict")).to_have_text("PASS")


def test_a_sample_of_words_and_changes_tells_how_far_the_referee_holds(tmp_path, server, page, regress):
    shop = Shop(tmp_path, server, cases=30, result="a shop")
    shop.change("new", same=range(15))
    model = shop.model
    shop.model = lambda call: f"{call.model} found it" if call.results else model(call)
    regress("compare")
    diff = stored_diff(tmp_path)
    sample = diff["referee"]["sample"]
    words, changes = ([case for case in sample if case in diff[kind]] for kind in ("pairs", "rulings"))
    assert (diff["referee"]["excused"], len(words + changes)) == (30, 20)

    rule(page, tmp_path, **{words[0]: "w", words[1]: "s", changes[0]: "w", changes[1]: "s"})
    apply_download(page, tmp_path, regress)
    regress("compare")
    page.reload()

    expect(page.locator(".answers")).to_contain_text("checked 4 of a random 20")
    expect(page.locator(".answers")).to_contain_text("overruled 2: 50% (95% interval 15% to 85%)")
    assert stored_diff(tmp_path)["referee"]["sample"].keys() == sample.keys()


def test_long_replies_are_rendered_and_inert_with_only_the_quotation_marked(tmp_path, page):
    hostile = "![a](http://127.0.0.1:9/a.png) [b](javascript:alert(1)) <img src=x onerror=alert(1)>"
    new = f"# Fees\n\n- The fee is **$40** today\n  - `paid`\n\n|a|\n|-|\n\n{hostile}\n\n{'new ' * 900}"
    fault, requests = change("wrong", "words"), []
    fault.candidate.findings = [Finding("unsupported", "wrong", actual="fee is **$40**")]
    page.on("request", lambda sent: requests.append(sent.url))

    shown = visit(page, tmp_path, case("a", fault, old="old " * 900, new=new))

    reply = shown.locator(".candidate .output")
    for tag, text in {"h4": "Fees", "li strong": "$40", "li li code": "paid", "th": "a"}.items():
        expect(reply.locator(tag).first).to_have_text(text)
    expect(reply).to_contain_text(hostile)
    assert "".join(shown.locator(".output mark").all_text_contents()).replace(" ", "") == "feeis$40"
    assert reply.evaluate("e => e.parentNode.scrollHeight <= e.parentNode.clientHeight")
    assert (reply.locator("a, img").count(), len(requests)) == (0, 1)
    page.get_by_label("Raw text").check()
    assert reply.text_content() == new


def test_a_conversation_reads_in_order_and_a_phone_has_one_row_of_buttons(shop, page):
    calls = [{"name": name, "args": {}, "result": "ok"} for name in ("get", "cancel")]
    rounds = [
        {"text": "Which one?", "tool_calls": [], "user": "The red one."},
        {"text": "", "tool_calls": calls},
        {"text": "Done.", "tool_calls": []},
    ]
    talk = ShownReply(sample=0, output="Done.", tool_calls=calls, rounds=rounds)
    shown = visit(page, shop.root, case("a", change("x"), new=talk), read_only={"triage": ["get"]})

    steps = shown.locator(".candidate > :not(h3)")
    expect(steps).to_contain_text(["Which one?", "The red one.", "get", "cancel", "Done."])
    expect(shown.locator(".write")).to_contain_text(["cancel"])

    page.set_viewport_size({"width": 360, "height": 700})
    rule(page, shop.root, c0="s")
    expect(page.get_by_role("button", name="Worse")).to_be_in_viewport()
    assert page.locator("#review").bounding_box()["height"] < 56
