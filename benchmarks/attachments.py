"""Cases with images, by `regress init --attachments` and `regress compare` against a loopback vendor.

`python -m benchmarks.attachments` measures 1,000 synthetic cases with an image of 1 MB each. One reply in ten
differs, so the referee is sent images too.

`python -m benchmarks.attachments FOLDER` takes a checkout of roboflow/vision-ai-checkup at 3e90638. GPT-4.1's
recorded answers are the log, and each model answers as it was recorded to. The referee accepts an answer if
that project marked it correct for any model.
"""

import hashlib
import io
import json
import os
import random
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

from regress_pipeline_tests.checks.judges.hearing import blocks
from regress_pipeline_tests.loopback import Call, Loopback
from regress_pipeline_tests.projects import BIN, stored_diff
from regress_pipeline_tests.receipts import ASKED, files_in, image_block, logged

CASES = 1000
RECORDED = {"gpt-4.1": "GPT-4.1", "gpt-4.1-nano": "GPT-4.1 Nano", "gpt-4.1-mini": "GPT-4.1 Mini"}


def measured(root: Path, server: Loopback, *arguments: str) -> None:
    settings = {"OPENAI_BASE_URL": f"{server.url}/v1", "OPENAI_API_KEY": "none"}
    command = [BIN / "regress", *arguments]
    process = subprocess.Popen(command, cwd=root, env=os.environ | settings, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    cpu, code = usage.ru_utime + usage.ru_stime, os.waitstatus_to_exitcode(status)
    print(f"{' '.join(arguments)}: exit {code}, {cpu:.1f} CPU-s, {usage.ru_maxrss // 1024} MB", flush=True)


def key_of(asked: str, image: bytes) -> str:
    return hashlib.sha256(asked.encode() + image).hexdigest()


def serving(answers: dict[str, dict[str, str]], right: dict[str, set[str]]) -> Loopback:
    """Both are by `key_of` a case. The server keeps no request, as they are large."""

    def answer(call: Call) -> str:
        server.calls.clear()
        seen = blocks(call)
        key = key_of(seen.get("input", call.message), files_in(call)[0])
        if not seen:
            return answers[key][call.model]
        fine = "".join(side for side in "AB" if json.loads(seen[f"reply_{side}"])["output"] in right[key])
        acceptable = {"AB": "both", "": "neither"}.get(fine, fine)
        return json.dumps({"reason": "By the labels.", "acceptable": acceptable})

    return (server := Loopback(answer))


def log_line(number: int, asked: str, image: bytes, said: str) -> str:
    line = logged(number, {"type": "text", "text": asked}, image_block(image))
    del line["request"]["messages"][0]
    line["response"]["choices"][0]["message"]["content"] = said
    return json.dumps(line) + "\n"


def large(root: Path) -> None:
    answers, right = {}, {}
    with (root / "log.jsonl").open("w") as log:
        for number in range(CASES):
            pixels, saved = random.Random(number).randbytes(1_000_000), io.BytesIO()
            Image.frombytes("L", (1000, 1000), pixels).save(saved, "PNG", compress_level=0)
            said, key = f"The total is {number}.50.", key_of(ASKED, saved.getvalue())
            reworded = said if number % 10 else f"It comes to {number}.50."
            answers[key], right[key] = {"gpt-4.1": said, "gpt-5.4": reworded}, {said, reworded}
            log.write(log_line(number, ASKED, saved.getvalue(), said))
    with serving(answers, right) as server:
        flags = "--attachments", "--no-names", "--per-route", str(CASES), "--candidate", "gpt-5.4"
        measured(root, server, "init", "log.jsonl", *flags)
        measured(root, server, "compare", "--yes")
        measured(root, server, "compare")


def real(root: Path, checkout: Path) -> None:
    results = json.loads((checkout / "model_results.json").read_text())["assessments_by_model"]
    answers, right = {}, {}
    with (root / "log.jsonl").open("w") as log:
        for number, (name, case) in enumerate(results["GPT-4.1"].items()):
            if not (path := checkout / "images" / name).exists():
                continue
            key = key_of(case["prompt"], path.read_bytes())
            answers[key] = {model: str(results[own][name]["result"]) for model, own in RECORDED.items()}
            said = [own[name] for own in results.values() if name in own]
            right[key] = {str(each["result"]) for each in said if each["correct"]}
            log.write(log_line(number, case["prompt"], path.read_bytes(), answers[key]["gpt-4.1"]))
    with serving(answers, right) as server:
        measured(root, server, "init", "log.jsonl", "--attachments", "--candidate", "gpt-4.1-nano")
        for model in list(RECORDED)[1:]:
            measured(root, server, "compare", model)
            diff = stored_diff(root, "v1.0.0", model)
            counts = {name: len(diff[f"{name}_cases"]) for name in ("regressed", "fixed")}
            print(f"{model}: {diff['verdict']} on {len(answers)} cases, {counts}")


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        real(Path(folder), Path(sys.argv[1])) if sys.argv[1:] else large(Path(folder))
