"""One of promptfoo's assertions as one of our checks. What would change its meaning is never dropped."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from regress_pipeline.datasets.files.documents import Node
from regress_pipeline.errors import RegressError, nearest, suggest
from regress_pipeline.promptfoo.cases.files import JAVASCRIPT, content, is_reference, one_file, suffix_of

_SEARCHES = tuple(i + "contains" + how for i in ("", "i") for how in ("", "-any", "-all"))
_SCHEMAS = ("is-json", "contains-json")
_JUDGED = ("similar", "llm-rubric", "factuality", "g-eval")
_WITH_THRESHOLD = (
    "levenshtein",
    "latency",
    "cost",
    "python",
    "similar",
    "llm-rubric",
    "g-eval",
    "assert-set",
)
_WITHOUT_VALUE = ("latency", "cost", "assert-set")

SUPPORTED = frozenset(
    ("equals", "starts-with", "regex", "word-count", *_SEARCHES, *_SCHEMAS, *_JUDGED, *_WITH_THRESHOLD)
)
ALIASES = {"model-graded-factuality": "factuality", "similar:cosine": "similar"}
UNSUPPORTED = frozenset(
    """agent-rubric answer-relevance bleu classifier contains-html contains-sql contains-xml
    context-faithfulness context-recall context-relevance conversation-relevance finish-reason gleu guardrails
    is-html is-refusal is-sql is-valid-function-call is-valid-openai-function-call is-valid-openai-tools-call
    is-xml javascript max-score meteor model-graded-closedqa moderation perplexity perplexity-score pi rouge-n
    ruby search-rubric select-best similar:dot similar:euclidean skill-used tool-call-f1 trace-error-spans
    trace-span-count trace-span-duration trajectory:goal-success trajectory:step-count
    trajectory:tool-args-match trajectory:tool-sequence trajectory:tool-used webhook""".split()  # noqa: SIM905
)

_CARRIED = ("type", "value", "threshold", "weight", "metric", "provider", "config", "assert", "description")
_REFUSED = {
    "transform": "it is JavaScript. To check one field of a JSON reply, use a check's `field`",
    "contextTransform": "it is JavaScript. Remove it",
    "rubricPrompt": "judges have a prompt of their own. Remove it",
    "$ref": "references are not followed. Write the assertion out, or use a YAML anchor",
}
_FUNCTION = re.compile(r"file://.+\.py(:[\w.]+)?|[\w.]+:[\w.]+")


def check_of(node: Node, folders: Sequence[Path], judge: Any = None) -> dict[str, Any]:
    """`judge` is the test's grader, for an assertion that names none."""
    raw, where = node.mapping("an assertion"), node.where
    kind, prefix = _type(raw, where) if "$ref" not in raw else ("", "")
    for key in raw:
        if key in _REFUSED:
            raise RegressError(f"{where}: `{key}` on an assertion is not supported: {_REFUSED[key]}.")
        if key not in _CARRIED:
            raise RegressError(f"{where}: an assertion has no key {key!r}. {suggest(key, _CARRIED)}")
    check: dict[str, Any] = {"type": prefix + kind}
    if "value" in raw and kind not in _WITHOUT_VALUE:
        check["value"] = _value(kind, raw["value"], folders, where)
    if "threshold" in raw and kind in _WITH_THRESHOLD:
        check["threshold"] = raw["threshold"]
    elif kind in ("similar", "g-eval"):
        check["threshold"] = 0.75 if kind == "similar" else 0.7  # promptfoo's defaults, which are not ours.
    if "config" in raw and kind == "python":
        check["config"] = raw["config"]
    if kind in _JUDGED and (name := _judge(raw.get("provider", judge), kind)):
        check["judge"] = name
    if kind == "assert-set":
        check["assert"] = [check_of(member, folders, judge) for member in node.child("assert").items()]
    if "weight" in raw:
        check["weight"] = raw["weight"]
    if raw.get("metric"):
        check["name"] = str(raw["metric"])
    return check


def standing_alone(check: dict[str, Any]) -> dict[str, Any]:
    """Outside a set a weight decides nothing, except that promptfoo never fails on one of 0."""
    plain = {key: value for key, value in check.items() if key != "weight"}
    if check.get("weight") == 0:
        return plain | {"advisory": True, "name": f"{check.get('name', check['type'])} (weight 0)"}
    return plain


def _type(raw: dict[str, Any], where: str) -> tuple[str, str]:
    name = raw.get("type")
    if not isinstance(name, str):
        raise RegressError(f"{where}: the assertion has no `type`. Name one, such as `equals`.")
    bare = name.removeprefix("not-")
    if (kind := ALIASES.get(bare, bare)) in SUPPORTED:
        return kind, name.removesuffix(bare)
    if kind not in UNSUPPORTED and (close := nearest(kind, SUPPORTED)):
        raise RegressError(f"{where}: the assertion type {name!r} is not supported. Did you mean {close!r}?")
    raise RegressError(
        f"{where}: the assertion type {name!r} is not supported"
        f"{': JavaScript is not run' if kind == 'javascript' else ''}. "
        "Replace it with another type, such as a `python` function, or remove it."
    )


def _value(kind: str, value: Any, folders: Sequence[Path], where: str) -> Any:
    if kind == "python":
        if not (isinstance(value, str) and _FUNCTION.fullmatch(value.strip())):
            raise RegressError(
                f"{where}: a 'python' assertion with inline code is not supported. Move the code into "
                "`def get_assert(output, context)` in a file, and write `file://that_file.py`."
            )
        return value.strip()
    if isinstance(value, list):
        return [_value(kind, item, folders, where) if is_reference(item) else item for item in value]
    if not is_reference(value):
        return value
    if suffix_of(value) in JAVASCRIPT:
        raise RegressError(
            f"{where}: the {kind!r} assertion takes its value from JavaScript, which is not run."
        )
    return content(one_file(value, folders, where))


def _judge(provider: Any, kind: str) -> str | None:
    """The provider's id, which is then the name of an entry under `judges`."""
    if isinstance(provider, dict):
        inner = provider.get("id") or provider.get("embedding" if kind == "similar" else "text")
        return _judge(inner, kind)
    return str(provider) if provider else None
