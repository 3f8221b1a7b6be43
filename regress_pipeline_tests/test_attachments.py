"""Images and PDFs, from logs and datasets to vendors, the bill and the report."""

import base64
import hashlib
import json
import random
import shutil
import subprocess

import pytest

from regress_pipeline.model.conversation import Attachment, Message, placed
from regress_pipeline.replay.client.attachment_tokens import attachment_tokens
from regress_pipeline.storage.attachments import AttachmentStore
from regress_pipeline_tests.loopback import APIS, Fail
from regress_pipeline_tests.projects import live_project, stored_diff, write_config, write_lines
from regress_pipeline_tests.receipts import (
    ASKED,
    Receipts,
    answer,
    encoded,
    files_in,
    image_block,
    logged,
    receipt,
)
from regress_pipeline_tests.vendor import Vendor

PNG, PDF = receipt(0), receipt(0, "PDF")
DATA, TEXT = f"data:image/png;base64,{encoded(PNG)}", {"type": "text", "text": ASKED}
LINK = "https://files.example/r.png?token=s3cr3t-4111111111111111"
SHAPES = {
    "chat": (image_block(PNG), PNG),
    "chat, mislabelled": ({"type": "image_url", "image_url": DATA.replace("png", "jpeg")}, PNG),
    "chat's file": ({"type": "file", "file": {"filename": "Ada Quill.pdf", "file_data": encoded(PDF)}}, PDF),
    "responses": ({"type": "input_image", "image_url": DATA, "file_id": None}, PNG),
    "anthropic": ({"type": "document", "source": {"type": "base64", "data": encoded(PDF)}}, PDF),
    "gemini": (
        {"inlineData": {"mimeType": "image/png", "data": base64.urlsafe_b64encode(PNG).decode()}},
        PNG,
    ),
    "bedrock": ({"image": {"format": "png", "source": {"bytes": encoded(PNG)}}}, PNG),
    "opentelemetry": ({"type": "blob", "modality": "image", "content": encoded(PNG)}, PNG),
    "openinference": ({"type": "image", "image": {"image": {"url": DATA}}}, PNG),
    "langchain": ({"type": "image", "base64": encoded(PNG), "mime_type": "image/png"}, PNG),
    "vercel": ({"type": "file", "data": encoded(PDF), "mediaType": "application/pdf"}, PDF),
}


def drawn(root, regress, rows, **logs):
    write_lines(root / "log.jsonl", rows)
    settings = {"paths": ["log.jsonl"], "attachments": True, "max_rejected": 1} | logs
    write_config(root, logs=settings, pii={"names": False}, datasets={"v1": {"per_route": 100}})
    outcome, golden = regress("golden"), root / "data/datasets/golden-v1.jsonl"
    assert outcome.code == 0, outcome.text
    return {case["id"]: case for case in map(json.loads, golden.read_text().splitlines())}, " ".join(
        outcome.text.split()
    )


def stored(root):
    return {path.read_bytes() for path in (root / "data/attachments").glob("[!.]*")}


def test_every_vendors_shape_is_read_and_each_file_is_stored_once(tmp_path, regress):
    rows = [logged(n, TEXT | {"text": name}, block) for n, (name, (block, _)) in enumerate(SHAPES.items())]

    cases, _ = drawn(tmp_path, regress, rows)

    hashes = {case["input"]: case["input_attachments"][0]["url"][11:75] for case in cases.values()}
    assert hashes == {name: hashlib.sha256(data).hexdigest() for name, (_, data) in SHAPES.items()}
    assert stored(tmp_path) == {PNG, PDF}
    assert "Quill" not in json.dumps(cases)
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    assert b"attachments" not in subprocess.check_output(["git", "status", "-uall"], cwd=tmp_path)


def own_format():
    result = {"type": "tool_result", "tool_use_id": "a", "content": [SHAPES["anthropic"][0]]}
    asked = {
        "content": {"input": [TEXT, image_block(PNG)]},
        "cell": {"input": json.dumps([TEXT, image_block(receipt(1))])},
        "history": {"history": [{"role": "user", "content": [image_block(PNG)]}]},
        "result": {"history": [{"role": "user", "content": [result]}]},
        "call": {"tool_calls": [{"name": "snap", "args": {}, "result": [image_block(PNG)]}]},
        "text": {"input": [{"type": "file", "name": "notes.txt"}]},
    }
    return [{"request_id": name, "input": name, "output": "ok"} | fields for name, fields in asked.items()]


def test_by_default_no_image_reaches_a_case_and_the_flag_is_named(tmp_path, regress):
    cases, said = drawn(tmp_path, regress, own_format(), attachments=False, max_rejected=0.1)

    assert list(cases) == ["text"]
    assert "4 log lines rejected" in said and "--attachments" in said
    assert not (tmp_path / "data/attachments").exists()


def test_our_own_format_holds_them_too(tmp_path, regress):
    cases, said = drawn(tmp_path, regress, own_format())

    assert set(cases) == {"content", "cell", "history", "result", "text"}
    assert "within the turn" in said and "base64" not in json.dumps(cases)


def test_init_on_images_alone_says_how_to_keep_them(tmp_path, regress):
    write_lines(tmp_path / "log.jsonl", map(logged, range(3)))
    outcome = regress("init", "log.jsonl", "--no-names")
    assert outcome.code == 2 and "3 log lines" in outcome.err and "--attachments" in outcome.err


def test_what_cannot_be_sent_again_is_rejected_by_its_cause(tmp_path, regress):
    (tmp_path / "own.png").write_bytes(receipt(7))
    blocks = {
        "file id": {"type": "input_file", "file_id": "file-abc"},
        "larger than 10 MB": image_block(PNG + bytes(10_000_000)),
        "not a PNG": image_block(b"<svg/>"),
        "not whole base64": {"type": "image_url", "image_url": DATA[:99] + "…"},
        "audio": {"type": "input_audio", "input_audio": {"data": "AAAA", "format": "wav"}},
        "neither its data": {"type": "image_url", "image_url": f"file://{tmp_path}/own.png"},
    }
    cases, said = drawn(
        tmp_path, regress, [logged(n, TEXT, b) for n, b in enumerate([*blocks.values(), image_block(PNG)])]
    )

    assert (list(cases), stored(tmp_path)) == (["r6"], {PNG})
    assert [cause for cause in blocks if cause not in said] == []


def test_only_the_drawn_turns_files_are_stored(tmp_path, regress):
    write_lines(tmp_path / "log.jsonl", map(logged, range(30)))
    assert regress("init", "log.jsonl", "--no-names", "--attachments", "--per-route", "5").code == 0
    assert len(stored(tmp_path)) == 5


@pytest.mark.parametrize("api", APIS)
def test_each_api_gets_them_in_their_places_and_a_link_as_it_was(tmp_path, regress, server, api):
    link = {"type": "image_url", "image_url": {"url": LINK}}
    earlier = [
        {"role": "user", "content": [SHAPES["anthropic"][0]]},
        {"role": "assistant", "content": "Got it."},
    ]
    row = logged(
        0, TEXT | {"text": "One:\n\nnew"}, image_block(PNG), TEXT | {"text": "Two:"}, link, history=earlier
    )
    cases, _ = drawn(tmp_path, regress, [row])
    config = json.loads((tmp_path / "regress.yaml").read_text())
    write_config(tmp_path, **config | {"models": {name: server.entry(api, name) for name in ("old", "new")}})

    assert regress("compare").code == 0

    call = server.calls[0]
    parts = (call.body.get("messages") or call.body["input"])[-1]["content"]
    assert [part.get("text") for part in parts] == ["One:\n\nnew", None, "Two:", None]
    assert files_in(call) == [PDF, PNG] and LINK in json.dumps(parts[-1])
    assert "files.example" not in json.dumps(cases)


def test_a_message_is_put_together_as_it_was():
    for seed in range(200):
        choose, parts = random.Random(seed), []
        for number in range(choose.randint(1, 6)):
            is_text = choose.random() < 0.5 and not (parts and isinstance(parts[-1], str))
            text = choose.choice(["a", "a\n\nb", "a\nb\n\n\n\nc"])
            parts.append(text if is_text else Attachment(kind="image", url=f"u:{number}"))
        message = Message("user", parts)
        again = placed(message.text, message.attachments)
        assert [getattr(part, "url", part) for part in again] == [getattr(p, "url", p) for p in parts]


def with_files(root, server, cases, **config):
    for number in range(2):
        (root / f"{number}.png").write_bytes(receipt(number))
    live_project(root, server, cases, **config)


def asking(path):
    return {"input": ASKED, "vars": {"receipt": f"file://{path}"}}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("cases.csv", f"question,receipt\n{ASKED},file://0.png\n{ASKED},file://1.png \n"),
        ("cases.yaml", f"- vars: {{input: {ASKED}, receipt: 'file://*.png'}}\n"),
        ("cases.json", json.dumps([{"input": ASKED, "attachments": [f"file://{n}.png"]} for n in range(2)])),
        (
            "cases.json",
            json.dumps(
                [{"input": [TEXT, {"type": "image_url", "image_url": f"file://{n}.png"}]} for n in range(2)]
            ),
        ),
        (
            "cases.json",
            json.dumps(
                [{"input": [{"role": "user", "content": [TEXT, image_block(receipt(n))]}]} for n in range(2)]
            ),
        ),
    ],
    ids=["column", "pattern", "list", "block", "inline"],
)
def test_a_datasets_cases_that_differ_in_their_file_alone_are_two(tmp_path, regress, server, name, text):
    with_files(tmp_path, server, [], datasets={"v1": {"file": name}})
    (tmp_path / name).write_text(text)

    assert regress("compare").code == 0

    asked = sorted((call.message, *files_in(call)) for call in server.calls if call.model == "new")
    assert asked == sorted((ASKED, receipt(n)) for n in range(2))
    golden = (tmp_path / "data/datasets/golden-v1.jsonl").read_text()
    assert "file://" not in golden and "base64" not in golden


def test_an_edited_file_is_asked_about_again_and_an_export_keeps_it(tmp_path, regress, server):
    with_files(tmp_path, server, [asking("0.png") | {"id": "a"}])
    regress("compare")
    (tmp_path / "0.png").write_bytes(receipt(5))
    regress("compare")
    assert [files_in(call) for call in server.calls] == [[PNG]] * 2 + [[receipt(5)]] * 2

    assert regress("export", "--output", "out.csv").code == 0
    live_project(tmp_path, server, datasets={"v2": {"file": "out.csv"}})
    assert (regress("compare").code, len(server.calls)) == (0, 4)


@pytest.mark.parametrize(
    ("data", "cause"),
    [(PNG + bytes(10_000_000), "larger than 10 MB"), (b"", "not a PNG"), (None, "matches no file")],
    ids=["large", "empty", "absent"],
)
def test_a_datasets_bad_file_is_named_with_its_line(tmp_path, regress, server, data, cause):
    with_files(tmp_path, server, [asking("0.png"), asking("bad.png")])
    if data is not None:
        (tmp_path / "bad.png").write_bytes(data)
    outcome = regress("compare")
    assert outcome.code == 2 and not server.calls
    assert all(part in " ".join(outcome.text.split()) for part in ("cases.jsonl:2", "bad.png", cause))


def test_a_clone_without_the_files_is_an_error_before_any_call(tmp_path, regress, server, monkeypatch):
    Receipts(tmp_path, server, monkeypatch, 4)
    regress("init", "log.jsonl", "--candidate", "gpt-5.4", "--attachments", "--no-names")
    first, *_ = (tmp_path / "data/attachments").glob("*.png")
    first.unlink()

    outcome = regress("compare")

    assert (outcome.code, server.calls) == (2, []) and "of 1 case are missing" in " ".join(
        outcome.text.split()
    )
    first.write_bytes(b"version 1 of a pointer to it")
    outcome = regress("compare")
    assert outcome.code == 2 and "is the hash of" in " ".join(outcome.text.split())


@pytest.mark.parametrize(
    "refusal",
    [
        Fail(
            400, "Invalid content type. image_url is only supported by certain models.", param="messages.[0]"
        ),
        Fail(404, "No endpoints found that support image input"),
        Fail(500, "image input is not supported"),
    ],
)
def test_a_model_that_refuses_them_gives_an_error_that_says_so(tmp_path, regress, server, refusal):
    with_files(tmp_path, server, [asking("0.png")])
    server.answer = lambda call: refusal if call.model == "new" else "yes"
    outcome = regress("compare")
    assert outcome.code == 2 and "refused an attachment" in " ".join(outcome.text.split())


def test_a_function_must_take_them(tmp_path, regress, server):
    (tmp_path / "reader.py").write_text(
        "def blind(text):\n    return 'yes'\n\n"
        f"def seeing(text, attachments):\n    return 'yes' * (attachments == [{image_block(PNG)}])\n"
    )
    models = {name: {"provider": "python", "function": f"reader:{name}"} for name in ("blind", "seeing")}
    with_files(
        tmp_path,
        server,
        [asking("0.png")],
        models=models | {"old": server.entry("chat", "old")},
        candidate="seeing",
    )

    assert regress("compare").code == 0
    assert "parameter `attachments`" in " ".join(regress("compare", "blind").text.split())


@pytest.mark.parametrize("api", ["chat", "anthropic"])
def test_a_batch_holds_their_bytes(tmp_path, regress, monkeypatch, api):
    monkeypatch.setattr("regress_pipeline.replay.client.batching.FIRST_POLL", 0.001)
    with Vendor() as vendor:
        with_files(tmp_path, vendor, [asking("0.png"), asking("1.png")], api=api)
        assert regress("compare", "--batch").code == 0
    assert vendor.batched and all(files_in(call) in ([PNG], [receipt(1)]) for call in vendor.batched)


def test_a_whole_conversation_keeps_its_image_in_later_turns(tmp_path, regress, server):
    turns = [{"input": ASKED, "output": "yes"}, {"input": "And the tax?", "output": "yes"}]
    said = iter(["And the tax?"])
    server.answer = lambda call: json.dumps({"say": next(said, None)}) if call.model == "user" else "yes"
    judges = {"default": server.entry("chat", "user")}
    routes = {"default": {"referee": "default", "checks": [{"type": "contains", "value": "yes"}]}}
    with_files(tmp_path, server, [asking("0.png") | {"logged_turns": turns}], judges=judges, routes=routes)

    regress("compare")

    later = [call for call in server.calls if call.message == "And the tax?"]
    assert later and all(files_in(call) == [PNG] for call in later)
    assert regress("export", "--output", "out.csv").code == 0


@pytest.mark.parametrize(
    ("model", "size", "detail", "tokens"),
    [
        ("gpt-4o", (1024, 1024), None, 765),
        ("gpt-4.1-2025-04-14", (2048, 4096), "high", 1105),
        ("gpt-4o", (2048, 4096), "low", 85),
        ("gpt-4o-mini", (500, 500), None, 8500),
        ("gpt-4.1-mini", (1024, 1024), None, 1659),
        ("claude-sonnet-5-5", (960, 540), None, 700),
        ("claude-opus-4-7", (4000, 3000), None, 4784),
        ("claude-sonnet-4-5-20250929", (4000, 3000), None, 1568),
        ("gemini-2.5-flash", (1600, 900), None, 1548),
    ],
)
def test_an_image_is_counted_by_its_vendors_rule(tmp_path, model, size, detail, tokens):
    store = AttachmentStore(tmp_path)
    image = Attachment(kind="image", url=store.put(receipt(0, size=size)), detail=detail)
    assert attachment_tokens(model, image, store) == tokens


def test_the_plan_and_the_cap_go_by_pixels_and_not_by_bytes(tmp_path, regress, server):
    own = {"model": "gpt-4o", "params": {"max_tokens": 50}}
    with_files(
        tmp_path, server, [asking("big.png")], old=own, new=own | {"model": "gpt-4.1"}, max_cost_usd=0.05
    )
    (tmp_path / "big.png").write_bytes(receipt(0, size=(1024, 1024)) + bytes(2_000_000))

    costs = [model["cost_usd"] for model in regress("plan", "--json").diff["models"]]

    assert all(765 * 2e-6 < cost < 0.005 for cost in costs) and len(costs) == 2
    assert regress("compare").code == 0


@pytest.mark.slow
def test_the_report_shows_the_stored_image_and_holds_none(tmp_path, regress, server, monkeypatch, browser):
    Receipts(tmp_path, server, monkeypatch, 12).misread = {2, 9}
    regress("init", "log.jsonl", "--candidate", "gpt-5.4", "--attachments", "--no-names")
    assert regress("compare").code == 1
    case = next(c for c in stored_diff(tmp_path, "v1.0.0", "gpt-5.4")["cases"] if c["id"] == "r2")
    assert case["candidate"]["output"] == answer(2, misread=True)
    page = browser.new_page()

    page.goto((tmp_path / "data/reports/v1.0.0/gpt-5.4/report.html").as_uri())
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    page.locator(".case:visible").first.evaluate("each => each.open = true")
    (image := page.locator(".attached img:visible").first).scroll_into_view_if_needed()

    assert image.evaluate("each => each.decode().then(() => each.naturalWidth)") == 240
    shutil.rmtree(tmp_path / "data/attachments")
    page.reload()
    assert "Can we ship?" in page.inner_text("main")
