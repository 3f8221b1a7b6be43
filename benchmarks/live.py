"""Tries tools, structured output and caching on each vendor whose key is set: `make live`. It costs cents."""

import argparse
import json
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import regress_pipeline

TOOL = {
    "name": "stock",
    "description": "Gives the units left of an article.",
    "parameters": {"type": "object", "properties": {"sku": {"type": "string"}}, "required": ["sku"]},
}
SCHEMA = {"type": "object", "properties": {"units": {"type": "integer"}}, "required": ["units"]}
RULES = " ".join(
    f"Rule {n}: shelf {n} holds article S{n}, and is counted on day {n % 7}." for n in range(300)
)
ROUTES = {
    "tools": {"tools": [TOOL], "checks": [{"type": "tool-args"}, {"type": "contains", "value": "37"}]},
    "schema": {"response_schema": SCHEMA, "checks": [{"type": "is-json", "value": SCHEMA}]},
    "caching": {"system": RULES, "checks": [{"type": "icontains", "value": "S"}]},
}
CASES = [
    {
        "route": "tools",
        "input": "Look up how many units of A1 are left, and give the number in digits.",
        "expect": {"tools": [{"name": "stock", "args": {"sku": "A1"}, "result": "37"}]},
    },
    {"route": "schema", "input": "Twelve units are left. Give that as JSON."},
    *(
        {"route": "caching", "input": f"Which article is on shelf {n}? Give its name alone."}
        for n in range(3)
    ),
]


def try_model(entry: dict[str, Any], batch: bool) -> bool:
    """The model is both sides, so each reply is bought once."""
    config = {
        "datasets": {"v1": {"file": "cases.jsonl"}},
        "baseline": "it",
        "candidate": "it",
        "routes": ROUTES,
    }
    config |= {"models": {"it": entry | {"adapt": True}}, "batch": batch, "gate": {"samples": 1}}
    print(f"\n{entry['model']} ({entry.get('api', entry['provider'])})")
    with TemporaryDirectory() as folder:
        (Path(folder) / "regress.yaml").write_text(json.dumps(config))
        (Path(folder) / "cases.jsonl").write_text("".join(json.dumps(case) + "\n" for case in CASES))
        try:
            done = regress_pipeline.compare(project=folder)
        except regress_pipeline.RegressError as error:
            print(f"  {error}")
            return False
        stored = [
            json.loads(file.read_text())["round"] for file in Path(folder).glob("data/store/replies/*/*")
        ]
    worked = dict(done.rates.groupby("route")["candidate"].min() == 1)
    worked["caching"] = any(reply.get("usage", {}).get("cache_read_tokens") for reply in stored)
    for name, result in worked.items():
        print(f"  {name}: {'works' if result else 'FAILED'}")
    print(
        f"  {done.verdict}: {' '.join(done.reasons)} Spent "
        f"${sum(r.get('cost_usd') or 0 for r in stored):.4f}."
    )
    return all(worked.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--openai", default="gpt-5.4-mini", metavar="MODEL")
    parser.add_argument("--anthropic", default="claude-haiku-4-5", metavar="MODEL")
    parser.add_argument("--batch", action="store_true", help="Buy through a batch, which may take hours.")
    given = parser.parse_args()
    entries = [{"provider": "openai", "model": given.openai, "api": api} for api in ("chat", "responses")]
    entries.append({"provider": "anthropic", "model": given.anthropic})
    if not (entries := [e for e in entries if os.environ.get(f"{e['provider'].upper()}_API_KEY")]):
        sys.exit("Set OPENAI_API_KEY, ANTHROPIC_API_KEY or both.")
    sys.exit(min(1, sum(not try_model(entry, given.batch) for entry in entries)))


if __name__ == "__main__":
    main()
