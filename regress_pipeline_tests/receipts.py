"""Synthetic receipts, an app's log of reading them, and a vendor whose models can see them."""

import base64
import io
import json
import re

from PIL import Image, ImageDraw

from regress_pipeline_tests.projects import write_lines

ASKED = "Read this receipt."
_SHOPS = ("Corner Bakery", "Harbour Books", "Night Market")


def answer(number, misread=False):
    return json.dumps({"shop": _SHOPS[number % 3], "total": round(11.35 + 7.1 * number + 60 * misread, 2)})


def receipt(number, kind="PNG", size=(240, 120)):
    image, saved, read = Image.new("RGB", size, "white"), io.BytesIO(), json.loads(answer(number))
    ImageDraw.Draw(image).text(
        (10, 10), f"{read['shop']}\n\nTOTAL {read['total']:.2f}", "black", font_size=20
    )
    image.save(saved, kind, **({"creationDate": None, "modDate": None} if kind == "PDF" else {}))
    return saved.getvalue()


def encoded(data):
    return base64.b64encode(data).decode()


def image_block(data):
    return {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{encoded(data)}"}}


def logged(number, *blocks, history=()):
    """One call to Chat Completions, by default with that receipt."""
    content = blocks or [{"type": "text", "text": ASKED}, image_block(receipt(number))]
    messages = [{"role": "system", "content": "Give the shop and the total, as JSON."}, *history]
    reply = {"role": "assistant", "content": answer(number)}
    return {
        "request": {"model": "gpt-4.1", "messages": [*messages, {"role": "user", "content": list(content)}]},
        "response": {"id": f"r{number}", "choices": [{"message": reply, "finish_reason": "stop"}]},
    }


def files_in(call):
    """The bytes that a request holds, in either vendor's shape."""
    return list(
        map(base64.b64decode, re.findall(r'(?:;base64,|"data": ")([\w+/=]+)"', json.dumps(call.body)))
    )


class Receipts:
    """Every model but gpt-4.1 misreads the totals in `misread`. As the referee, it goes by the image."""

    def __init__(self, root, server, monkeypatch, count=24):
        self.misread = set()
        self._numbers = {receipt(n, kind): n for n in range(count) for kind in ("PNG", "PDF")}
        write_lines(root / "log.jsonl", map(logged, range(count)))
        server.answer = self._answer
        for vendor, url in (("OPENAI", f"{server.url}/v1"), ("ANTHROPIC", server.url)):
            monkeypatch.setenv(f"{vendor}_BASE_URL", url)
            monkeypatch.setenv(f"{vendor}_API_KEY", "none")

    def _answer(self, call):
        number = self._numbers[files_in(call)[-1]]
        if not (replies := dict(re.findall(r"<reply_([AB])-\w+>\n(.*)\n", call.message))):
            return answer(number, call.model != "gpt-4.1" and number in self.misread)
        right = "".join(
            side for side, text in replies.items() if json.loads(text)["output"] == answer(number)
        )
        acceptable = {"AB": "both", "": "neither"}.get(right, right)
        return json.dumps({"reason": "The receipt shows another total.", "acceptable": acceptable})
