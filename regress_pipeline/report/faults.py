"""A check's reason, taken apart into faults, each worded from the exact to the general."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass

from regress_pipeline.formats.differences import clip

_LONGEST_LABEL = 240
_QUOTED = r"""(?<!\w)(?:'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")"""
_NUMBER = r"-?\d++(?:\.\d++)?(?:[eE][-+]?\d++)?"
_VALUE = rf"{_QUOTED}|{_NUMBER}|absent|null|true|false|[\[{{].{{0,80}}?"
_PATH = r"""(?:(?P<path>[^'":]{1,120}): )?"""
_PART = re.compile(rf"(?:{_QUOTED}|(?!; ).)++", re.DOTALL)
_CHANGE = re.compile(rf"{_PATH}(?P<before>{_VALUE}) -> (?P<after>{_VALUE})")
_TOOL = re.compile(r"(extra|missing) tool (.+)")
_MORE = re.compile(r"and \d+ more")
_OWN_FAULT = re.compile(r"missing call to |[^\s:]+: |" + _QUOTED)
_PARTICULARS = re.compile(rf"{_QUOTED}|(?<![\w.]){_NUMBER}")

_REWORDINGS = [
    (re.compile(pattern), wording)
    for pattern, wording in [
        (r"(.*?)[\d.]+ words, at most (\d+) allowed", r"\1over \2 words"),
        (r"(.*?)[\d.]+ words, at least (\d+) needed", r"\1under \2 words"),
        (r"took \S+ ms, at most (\S+) allowed", r"slower than \1 ms"),
        (r"cost \S+, at most (\S+) allowed", r"costs more than \1"),
        (r"(.*the reply holds no JSON|.*arguments are not a JSON object): .*", r"\1"),
        (r"(not JSON: .*) at character \d+", r"\1"),
        (rf"((?:no|none of) .*?) in {_QUOTED}", r"\1 in the reply"),
        (r"score \S+, under ([\d.]+): .*", r"score under \1"),
        (rf"([^'\":]+: )?(?:{_VALUE}) ((?:does not match|is (?:not|too|less|greater)) .*)", r"\1\2"),
    ]
]
_FORMATS = {
    "a date": r"\d{4}-\d\d-\d\d",
    "a date and time": r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d.*",
    "a time": r"\d\d?:\d\d(?::\d\d)?",
    "a number in quotes": _NUMBER,
    "empty text": r"\s*",
}


@dataclass(frozen=True)
class Fault:
    exact: str
    kinds: tuple[str, ...]
    """What it could be grouped under, narrowest first."""


def faults(reason: str) -> Iterator[Fault]:
    """Checks join their faults with `; `. A judge's prose, which may hold one too, stays whole."""
    parts = [part.strip() for part in _parts(reason) if part.strip() and not _MORE.fullmatch(part.strip())]
    if tools := [match for part in parts if (match := _TOOL.fullmatch(part))]:
        yield _tools(*([m[2] for m in tools if m[1] == way] for way in ("extra", "missing")))
        parts = [part for part in parts if not _TOOL.fullmatch(part)]
    if not all(_OWN_FAULT.match(part) or _CHANGE.fullmatch(part) for part in parts):
        parts = ["; ".join(parts)]
    for part in parts:
        change = _CHANGE.fullmatch(part)
        yield _changed(change["path"], change["before"], change["after"]) if change else _worded(part)


def _parts(reason: str) -> Iterator[str]:
    line, start = " ".join(clip(reason, 2000).split("\n")), 0
    while start < len(line):
        part = _PART.match(line, start)
        yield part[0] if part else ""
        start = (part.end() if part else start) + len("; ")


def _tools(extra: list[str], missing: list[str]) -> Fault:
    added, dropped = ", ".join(extra), ", ".join(missing)
    if extra and missing:
        kinds = (f"tool swapped: {dropped} to {added}", f"tool swapped: {dropped} to others", "tools swapped")
    elif extra:
        kinds = (f"tool added: {added}", f"tool added: {added}", "tools added")
    else:
        kinds = (f"tool dropped: {dropped}", f"tool dropped: {dropped}", "tools dropped")
    return Fault(kinds[0], kinds)


def _changed(path: str | None, before: str, after: str) -> Fault:
    name = re.sub(r"\[\d+\]", "[]", path or "the reply")
    old, new = _text(before), _text(after)
    bare = old is not None and new is not None and all(re.fullmatch(r"\w[\w.:/-]*", t) for t in (old, new))
    first, second = (old, new) if bare else (before, after)
    exact = f"{name}: {first} to {second}"
    if rule := _rule(before, after, old, new):
        return Fault(exact if "absent" not in (before, after) else f"{name}: {rule}", (f"{name}: {rule}",))
    return Fault(exact, (exact, f"{name}: changed in various ways"))


def _rule(before: str, after: str, old: str | None, new: str | None) -> str | None:
    """What befell a value, where that says more than the two values do."""
    if "absent" in (before, after):
        return "left out" if after == "absent" else "added"
    if old is not None and new is not None and old != new:
        if old.split() == new.split():
            return "only white space changed"
        if old.casefold() == new.casefold():
            return "only letter case changed"
        if (letters := re.sub(r"[\W_]", "", old)) and letters == re.sub(r"[\W_]", "", new):
            return None if _format(before, old) == "a number in quotes" else "only punctuation changed"
    was, now = _format(before, old), _format(after, new)
    return None if was == now else f"format changed from {was} to {now}"


def _text(shown: str) -> str | None:
    try:
        value = ast.literal_eval(shown) if shown[0] in "'\"" and "\\" in shown else None
    except (SyntaxError, ValueError):
        value = None
    return value if isinstance(value, str) else shown[1:-1] if shown[0] in "'\"" else None


def _format(shown: str, text: str | None) -> str:
    if text is not None:
        return next((name for name, form in _FORMATS.items() if re.fullmatch(form, text)), "text")
    names = {"[": "a list", "{": "an object", "n": "null", "t": "a boolean", "f": "a boolean"}
    return names.get(shown[0], "a number")


def _worded(part: str) -> Fault:
    exact = clip(part, _LONGEST_LABEL)
    for pattern, wording in _REWORDINGS:
        if match := pattern.fullmatch(part):
            return Fault(exact, (clip(match.expand(wording), _LONGEST_LABEL),))
    return Fault(exact, (exact, clip(_PARTICULARS.sub("…", part), _LONGEST_LABEL), "various reasons"))
