"""The same synthetic work, written for each harness."""

import json
from pathlib import Path

MODELS = ("gpt-4.1-mini", "gpt-4.1-nano")
SYSTEM = "You triage support tickets. Reply in JSON with category, priority and summary."
CHECKS = [
    {"type": "is-json"},
    {"type": "contains", "value": "billing"},
    {"type": "regex", "value": '"priority": "(low|high|urgent)"'},
    {"type": "not-icontains", "value": "sorry"},
]


def tickets(count: int) -> list[str]:
    return [
        f"Ticket {n}: I was charged twice for my order last week. Please refund one." for n in range(count)
    ]


def regress_project(folder: Path, url: str, cases: int, concurrency: int) -> None:
    entry = {"provider": "openai", "base_url": url, "concurrency": concurrency}
    config = {
        "datasets": {"v1": {"file": "cases.jsonl"}},
        "baseline": MODELS[0],
        "candidate": MODELS[1],
        "models": dict.fromkeys(MODELS, entry),
        "routes": {"default": {"system": SYSTEM, "checks": CHECKS}},
    }
    (folder / "regress.yaml").write_text(json.dumps(config))
    (folder / "cases.jsonl").write_text("".join(json.dumps({"input": t}) + "\n" for t in tickets(cases)))


def promptfoo_project(folder: Path, url: str, cases: int) -> None:
    messages = [{"role": "system", "content": SYSTEM}, {"role": "user", "content": "{{input}}"}]
    config = {
        "prompts": [json.dumps(messages)],
        "providers": [
            {"id": f"openai:chat:{m}", "config": {"apiBaseUrl": url, "apiKey": "-"}} for m in MODELS
        ],
        "defaultTest": {"assert": CHECKS},
        "tests": [{"vars": {"input": ticket}} for ticket in tickets(cases)],
    }
    (folder / "promptfooconfig.json").write_text(json.dumps(config))
