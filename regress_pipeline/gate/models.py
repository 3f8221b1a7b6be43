"""What was sent to each model, and which model really answered."""

import json
from collections.abc import Sequence
from typing import Any

from regress_pipeline.model.diff import ModelUse


def model_uses(replies: Sequence[dict[str, Any]]) -> list[ModelUse]:
    uses: dict[tuple[str, str], ModelUse] = {}
    for reply in replies:
        if reply["params"] is not None:
            key = (reply["side"], reply["route"])
            if key not in uses:
                uses[key] = ModelUse(side=key[0], route=key[1], params=json.loads(reply["params"]))
            if reply["answered_by"] and reply["answered_by"] not in uses[key].answered_by:
                uses[key].answered_by.append(reply["answered_by"])
    return [uses[key] for key in sorted(uses)]


def same_replies(replies: Sequence[dict[str, Any]]) -> bool:
    sources: dict[str, set[tuple[str, str, str]]] = {"baseline": set(), "candidate": set()}
    for reply in replies:
        if reply["error"] is None and reply["sample"] == 0:
            sources[reply["side"]].add((reply["case_id"], reply["source"], reply["bought_in"]))
    return bool(sources["baseline"]) and sources["baseline"] == sources["candidate"]
