"""promptfoo's tests as cases: written in place, or in the YAML, JSON and CSV files that they name.

Each assertion becomes one of our checks. What would change its meaning is never dropped.
"""

import glob
import math
import os
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from regress_pipeline.datasets.files.documents import YAML, Draft, Node, on_line, read_document
from regress_pipeline.datasets.files.sheets import SHEETS, SheetRow, read_sheet
from regress_pipeline.errors import PlacedError, nearest, suggest
from regress_pipeline.formats import jsontext
from regress_pipeline.formats.csv_reading import folded
from regress_pipeline.formats.paths import listed
from regress_pipeline.storage.files import read_text

FILE = "file://"
JAVASCRIPT = (".js", ".cjs", ".mjs", ".ts", ".cts", ".mts")

_LONGEST_PATH = 1024  # Reading a pattern takes time that is quadratic in its length.
_ATTACHABLE = (".pdf", ".png", ".jpg", ".jpeg", ".gif", ".webp")
_MEDIA = (*_ATTACHABLE, ".svg", ".heic", ".tif", ".tiff", ".bmp", ".mp3", ".wav", ".mp4", ".xlsx", ".xls")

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

Warn = Callable[[PlacedError], None]
"""Takes what may be a fault, though the file can be read."""
Folders = Sequence[Path]
"""Where paths start: at the configuration, and then at each file on the way here."""

_PLAIN = ("description", "prefix", "suffix", "providerOutput", "metric", "threshold")
_SPECIAL = ("__expected", "__metadata", "__config", *(f"__{n}" for n in _PLAIN))
_OLD_NAMES = {"grade": "llm-rubric", "fn": "javascript", "eval": "javascript"}
_TYPES = sorted({*SUPPORTED, *UNSUPPORTED, *ALIASES} - {"assert-set"}, key=len, reverse=True)
_TYPED = re.compile(rf"((?:not-)?(?:{'|'.join(_TYPES)}))(?:\((\d+(?:\.\d+)?)\))?(?::(.*))?", re.DOTALL)
_LOOKS_TYPED = re.compile(r"(?:not[-_ ])?([a-z][a-z_ -]{2,30}?)\s*(?:\([\d.,]+\))?\s*:", re.IGNORECASE)
_THRESHOLDS = {"similar": 0.8, "levenshtein": 0.75, "latency": 0.75, "cost": 0.75}
_NUMBER = re.compile(r"\d{0,15}[.,]?\d{1,15}([eE][+-]?\d{1,2})?")
_CONFIG = re.compile(r"__config:(__expected\d*):(.*)", re.IGNORECASE)

MAX_COMBINATIONS = 10_000
MAX_NESTED_FILES = 10

KEYS = ("description", "vars", "assert", "threshold", "metadata", "options", "providerOutput")
LABELS = ("id", "route", "tags")
"""Ours, which promptfoo lets stand in a test."""
_OPTIONS = ("prefix", "suffix", "provider", "disableVarExpansion", "disableDefaultAsserts", "runSerially")
_LONGEST_TAG = 40


def is_reference(value: Any) -> bool:
    return isinstance(value, str) and value.startswith(FILE)


def is_attachable(value: Any) -> bool:
    return (
        isinstance(value, str) and is_reference(value.strip()) and value.strip().lower().endswith(_ATTACHABLE)
    )


def suffix_of(reference: str) -> str:
    """`.py` of `file://checks.py:grade`."""
    return Path(reference.removeprefix(FILE)).suffix.partition(":")[0].partition("#")[0].lower()


def matches(reference: str, folders: Folders, where: str, *, media: bool = False) -> list[Path]:
    """The files of a path or a pattern, in the first folder that has any."""
    name, suffix = reference.removeprefix(FILE), suffix_of(reference)
    if "://" in name:
        raise PlacedError(where, f"{name.partition('://')[0]}:// is not fetched. Save it as a file.")
    if suffix in (*JAVASCRIPT, ".py"):
        language = "Python" if suffix == ".py" else "JavaScript"
        raise PlacedError(
            where, f"{reference} is {language}, which a dataset does not run. Save what it gives as a file."
        )
    if suffix in _MEDIA and not media:
        raise PlacedError(
            where,
            f"{reference} is not supported, as it is not text. Save it as text or CSV. "
            "A variable may also be a PNG, JPEG, GIF, WebP or PDF.",
        )
    if len(name) > _LONGEST_PATH:
        raise PlacedError(where, f"a `{FILE}` path is over {_LONGEST_PATH:,} characters long. Check it.")
    for folder in folders:
        if os.path.isfile(folder / name):  # noqa: PTH113 (Path's own raises on a name that is too long)
            return [folder / name]
        found = glob.glob(name, root_dir=folder, recursive=True)  # noqa: PTH207 (it may be absolute)
        if files := sorted(folder / match for match in found if (folder / match).is_file()):
            return files
    raise PlacedError(where, f"{reference} matches no file in {folders[0]}. Check the path.")


def one_file(reference: str, folders: Folders, where: str, *, media: bool = False) -> Path:
    first, *others = matches(reference, folders, where, media=media)
    if others:
        raise PlacedError(where, f"{reference} matches several files, where one is needed. Name one.")
    return first


def content(path: Path) -> Any:
    """JSON and YAML as their value, and anything else as its text without the blank space around it."""
    return read_document(path).value if path.suffix.lower() in (*YAML, ".json") else variable_text(path)


def variable_text(path: Path) -> str:
    """A file as the value of a variable."""
    if path.suffix.lower() in YAML:
        return jsontext.as_text(content(path))
    return read_text(path).replace("\r\n", "\n").strip()


def check_of(node: Node, folders: Folders, judge: Any = None) -> dict[str, Any]:
    """An assertion as a check. `judge` is the test's grader, for an assertion that names none."""
    raw, where = node.mapping("an assertion"), node.where
    kind, prefix = _type(raw, where) if "$ref" not in raw else ("", "")
    for key in raw:
        if key in _REFUSED:
            raise PlacedError(where, f"`{key}` on an assertion is not supported: {_REFUSED[key]}.")
        if key not in _CARRIED:
            raise PlacedError(where, f"an assertion has no key {key!r}. {suggest(key, _CARRIED)}")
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


def misplaced_assertions(variables: dict[str, Any]) -> str | None:
    """The variable that is really a test's assertions, indented too far."""
    for name in ("assert", "asserts", "assertions"):
        items = listed(variables.get(name))
        if items and all(isinstance(item, dict) and item.keys() & {"type", "$ref"} for item in items):
            return name
    return None


def standing_alone(check: dict[str, Any]) -> dict[str, Any]:
    """A check for use outside a set, where a weight decides nothing, except that one of 0 never fails."""
    plain = {key: value for key, value in check.items() if key != "weight"}
    if check.get("weight") == 0:
        return plain | {"advisory": True, "name": f"{check.get('name', check['type'])} (weight 0)"}
    return plain


def _type(raw: dict[str, Any], where: str) -> tuple[str, str]:
    name = raw.get("type")
    if not isinstance(name, str):
        raise PlacedError(where, "the assertion has no `type`. Name one, such as `equals`.")
    bare = name.removeprefix("not-")
    if (kind := ALIASES.get(bare, bare)) in SUPPORTED:
        return kind, name.removesuffix(bare)
    if kind not in UNSUPPORTED and (close := nearest(kind, SUPPORTED)):
        raise PlacedError(where, f"the assertion type {name!r} is not supported. Did you mean {close!r}?")
    raise PlacedError(
        where,
        f"the assertion type {name!r} is not supported"
        f"{': JavaScript is not run' if kind == 'javascript' else ''}. "
        "Replace it with another type, such as a `python` function, or remove it.",
    )


def _value(kind: str, value: Any, folders: Folders, where: str) -> Any:
    if kind == "python":
        if not (isinstance(value, str) and _FUNCTION.fullmatch(value.strip())):
            raise PlacedError(
                where,
                "a 'python' assertion with inline code is not supported. Move the code into "
                "`def get_assert(output, context)` in a file, and write `file://that_file.py`.",
            )
        return value.strip()
    if isinstance(value, list):
        return [_value(kind, item, folders, where) if is_reference(item) else item for item in value]
    if not is_reference(value):
        return value
    if suffix_of(value) in JAVASCRIPT:
        raise PlacedError(where, f"the {kind!r} assertion takes its value from JavaScript, which is not run.")
    return content(one_file(value, folders, where))


def _judge(provider: Any, kind: str) -> str | None:
    """The provider's id, which is then the name of an entry under `judges`."""
    if isinstance(provider, dict):
        inner = provider.get("id") or provider.get("embedding" if kind == "similar" else "text")
        return _judge(inner, kind)
    return str(provider) if provider else None


def is_promptfoo(row: SheetRow) -> bool:
    return any(map(_special_like, row.cells))


def _special_like(name: str) -> str | None:
    """The special column that a name is, or is a slip for. Taken as a variable, its checks would be lost."""
    if name.startswith("__"):
        return (
            "__expected"
            if name.casefold().startswith("__expected")
            else nearest(name.partition(":")[0], _SPECIAL)
        )
    return next((s for s in _SPECIAL if f"_{name.casefold()}".rstrip("0123456789") == s.casefold()), None)


def row_as_test(row: SheetRow, warn: Warn) -> Node:
    """A row of promptfoo's CSV as the test that it stands for."""
    variables: dict[str, str] = {}
    metadata: dict[str, Any] = {}
    plain: dict[str, str] = {}
    asserted: dict[str, dict[str, Any]] = {}
    thresholds: dict[str, float] = {}
    for name, cell in row.cells.items():
        lowered, filled = name.casefold(), bool(cell.strip())
        if lowered.startswith("__expected"):
            if filled:
                asserted[name] = _assertion(cell.strip(), row.where, warn)
        elif lowered.startswith("__metadata:"):
            key = name.partition(":")[2].strip()
            if filled:
                metadata[key.removesuffix("[]")] = _listed(cell) if key.endswith("[]") else cell
        elif (config := _CONFIG.fullmatch(lowered)) and config[2] == "threshold":
            if filled:
                thresholds[config[1]] = _number(cell, name, row.where)
        elif own := next((n for n in _PLAIN if name[:2] == "__" and folded(name) == folded(n)), None):
            if filled:
                plain[own] = cell
        elif close := _special_like(name):
            meant = close + {"__metadata": ":KEY", "__config": ":__expected:threshold"}.get(close, "")
            raise PlacedError(row.where, f"the column {name!r} is not supported. Did you mean {meant!r}?")
        else:
            variables["input" if lowered == "input" and "input" not in row.cells else name] = cell
    for column, threshold in thresholds.items():
        if target := _configured(column, row):
            asserted.get(target, {})["threshold"] = threshold
        else:
            raise PlacedError(row.where, f"a `__config` column names {column}, which is not a column.")
    test: dict[str, Any] = {
        "vars": variables,
        "assert": [assertion | {"metric": plain.get("metric")} for assertion in asserted.values()],
        "metadata": metadata,
        "options": {key: plain.get(key) for key in ("prefix", "suffix")},
        "description": plain.get("description"),
        "providerOutput": plain.get("providerOutput"),
    }
    if "threshold" in plain:
        test["threshold"] = _number(plain["threshold"], "__threshold", row.where)
    return on_line(test, row.where)


def _configured(column: str, row: SheetRow) -> str | None:
    """The column of that name, or else the assertion column of that number."""
    columns = [name for name in row.cells if name.casefold().startswith("__expected")]
    number = int(column.removeprefix("__expected")[:9] or 1)
    named = [name for name in columns if name.casefold() == column] or columns[number - 1 : number]
    return named[0] if named else None


def _assertion(cell: str, where: str, warn: Warn) -> dict[str, Any]:
    old, colon, rest = cell.partition(":")
    if colon and old in _OLD_NAMES:
        return {"type": _OLD_NAMES[old], "value": rest.strip()}
    if is_reference(cell) and suffix_of(cell) in (".py", *JAVASCRIPT):
        return {"type": "python" if suffix_of(cell) == ".py" else "javascript", "value": cell}
    if typed := _TYPED.fullmatch(cell):
        value = None if typed[3] is None else typed[3].strip()
        kind = typed[1].removeprefix("not-")
        return {
            "type": typed[1],
            "value": value if value or kind == "equals" else None,
            "threshold": float(typed[2]) if typed[2] else _THRESHOLDS.get(kind),
        }
    start = _LOOKS_TYPED.match(cell)
    if start and (close := nearest(start[1], SUPPORTED | {"javascript"})):
        doubt = f"{start[0]!r} is not an assertion type, so the reply must equal the whole cell."
        warn(PlacedError(where, f"{doubt} Did you mean {close!r}? If not, put `equals:` in front."))
    return {"type": "equals", "value": cell}


def _listed(cell: str) -> list[str]:
    return [item.strip().replace("\\,", ",") for item in re.split(r"(?<!\\),", cell) if item.strip()]


def _number(cell: str, column: str, where: str) -> float:
    """A cell's number. A decimal comma is read as one, unless it could as well set off thousands."""
    text = cell.strip()
    if not _NUMBER.fullmatch(text) or re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
        raise PlacedError(where, f"`{column}` is {text[:40]!r}. Write a plain number, such as 0.8.")
    return float(text.replace(",", "."))


class PromptfooTest(Struct, frozen=True):
    """A test with its variables loaded. Its assertions are as they were written."""

    node: Node
    folders: Folders
    keys: dict[str, Any]
    options: dict[str, Any]
    metadata: dict[str, Any]
    variables: dict[str, Any]
    assertions: list[Node]

    def over(self, base: "PromptfooTest") -> "PromptfooTest":
        """This test with what it inherits, from `defaultTest` or a scenario."""
        return replace(
            self,
            keys=base.keys | self.keys,
            options=base.options | self.options,
            metadata=base.metadata | self.metadata,
            variables=base.variables | self.variables,
            assertions=base.assertions + self.assertions,
        )


class CaseReader:
    def __init__(self, warn: Warn, *, attaches: bool) -> None:
        """If it `attaches`, a variable may name images or PDFs, which a later step stores."""
        self.warn, self.attaches = warn, attaches

    def drafts(self, tests: Node, folders: Folders, default: Node | None = None) -> Iterator[Draft]:
        """The cases of a dataset, where what is not supported is an error."""
        if default and is_reference(default.value):
            default = read_document(one_file(default.value, folders, default.where))
        for own in self.tests(tests, folders):
            test = own.over(self.test(default, own.folders)) if default and default.value else own
            assertions = (own if test.options.get("disableDefaultAsserts") else test).assertions
            checks = [check_of(each, test.folders, test.options.get("provider")) for each in assertions]
            yield from self.expanded(test, checks)

    def tests(self, given: Node, folders: Folders) -> Iterator[PromptfooTest]:
        """Those that are written in place, and those of the files that are named."""
        for node in given.items():
            if isinstance(node.value, dict) and node.value.get("path") is not None:
                node = node.child("path")
            if not isinstance(node.value, str):
                yield self.test(node, folders)
                continue
            if len(folders) > MAX_NESTED_FILES:
                raise PlacedError(node.where, "test files name each other in a circle. Break it.")
            for path in self.files(node, folders):
                inner = (*folders, path.parent)
                if path.suffix.lower() in SHEETS:
                    yield from (self.test(row_as_test(row, self.warn), inner) for row in read_sheet(path))
                else:
                    yield from self.tests(self.document(path), inner)

    def test(self, node: Node, folders: Folders) -> PromptfooTest:
        keys, options = node.mapping("a test"), node.child("options").mapping("a test's `options`")
        metadata = node.child("metadata").mapping("`metadata`")
        variables, assertions = self._variables(node.child("vars"), folders), node.child("assert").items()
        return self.vetted(PromptfooTest(node, folders, keys, options, metadata, variables, assertions))

    def files(self, name: Node, folders: Folders) -> list[Path]:
        return matches(name.value, folders, name.where)

    def document(self, path: Path) -> Node:
        return read_document(path)

    def vetted(self, test: PromptfooTest) -> PromptfooTest:
        node = test.node
        if node.value is None:
            raise PlacedError(node.where, "the test is empty. Fill it in or remove it.")
        _require_known(node, "a test", KEYS + LABELS)
        _require_known(node.child("options"), "a test's `options`", _OPTIONS)
        if key := misplaced_assertions(test.variables):
            raise PlacedError(
                node.where, f"`{key}` is indented under `vars`, so it checks nothing. Move it out."
            )
        return test

    def expanded(self, test: PromptfooTest, checks: list[dict[str, Any]]) -> list[Draft]:
        """A draft for each combination of the test's variables."""
        keys = test.keys
        if checks and "threshold" in keys:
            checks = [{"type": "assert-set", "threshold": keys["threshold"], "assert": checks}]
        combinations = self._combinations(test)
        fields = {
            "description": keys.get("description"),
            "metadata": test.metadata,
            "id": keys.get("id") if len(combinations) == 1 else None,
            "route": keys.get("route"),
            "tags": _tags(test.metadata) + _tags({"tags": keys.get("tags")}),
            "prefix": test.options.get("prefix"),
            "suffix": test.options.get("suffix"),
            "provider_output": keys.get("providerOutput"),
            "checks": list(map(standing_alone, checks)),
        }
        held = {key: value for key, value in fields.items() if value not in (None, [], {})}
        return [Draft(test.node.where, _asked(chosen) | held, may_repeat=True) for chosen in combinations]

    def variables_in(self, file: Node) -> dict[str, Any]:
        """Without its nulls. The ids of frozen cases rest on that."""
        return file.mapping("a file of `vars`")

    def _variables(self, node: Node, folders: Folders) -> dict[str, Any]:
        """A file of them is looked for beside the test first, as promptfoo does."""
        found: dict[str, Any] = {}
        for item in node.items():
            if isinstance(item.value, str):
                for path in matches(item.value, folders[::-1], item.where):
                    found |= self.variables_in(self.document(path))
            elif isinstance(item.value, dict | None):
                found |= item.value or {}
            else:
                raise PlacedError(item.where, "`vars` should be a mapping, or the path of a file with one.")
        return found

    def _combinations(self, test: PromptfooTest) -> list[dict[str, Any]]:
        """The variables of each case. A list of texts, or a pattern of files, makes one case of each."""
        expand, choices = not test.options.get("disableVarExpansion"), []
        for value in test.variables.values():
            is_list = expand and isinstance(value, list) and value and isinstance(value[0], str)
            choices.append([v for item in (value if is_list else [value]) for v in self._loaded(item, test)])
        if math.prod(map(len, choices)) > MAX_COMBINATIONS:
            raise PlacedError(
                test.node.where,
                f"its lists of variables make more than {MAX_COMBINATIONS:,} cases. "
                "Shorten them, or set `options: {disableVarExpansion: true}`.",
            )
        return [dict(zip(test.variables, values, strict=True)) for values in product(*choices)]

    def _loaded(self, value: Any, test: PromptfooTest) -> list[Any]:
        if self.attaches and is_attachable(value):
            paths = matches(value.strip(), test.folders, test.node.where, media=True)
            return [f"{FILE}{path.absolute()}" for path in paths]
        if is_reference(value):
            return list(map(variable_text, matches(value, test.folders, test.node.where)))
        return [value]


def _require_known(node: Node, what: str, keys: tuple[str, ...]) -> None:
    for key in node.mapping(what):
        if key not in keys:
            code = " JavaScript is not run." if key in ("transform", "transformVars", "postprocess") else ""
            raise PlacedError(
                node.child(key).where,
                f"`{key}` in {what} is not supported.{code} "
                f"{'Remove it.' if code or key.startswith('provider') else suggest(key, keys)}",
            )


def _asked(variables: dict[str, Any]) -> dict[str, Any]:
    message = variables.get("input")
    if not (isinstance(message, str) and message):
        return {"vars": variables} if variables else {"input": ""}
    others = {name: value for name, value in variables.items() if name != "input"}
    return {"input": message} | ({"vars": others} if others else {})


def _tags(metadata: dict[str, Any]) -> list[str]:
    return [
        item if key in ("tag", "tags") else f"{key}:{item}"
        for key, value in metadata.items()
        for item in (value if isinstance(value, list) else [value])
        if isinstance(item, str) and 0 < len(item) <= _LONGEST_TAG
    ]
