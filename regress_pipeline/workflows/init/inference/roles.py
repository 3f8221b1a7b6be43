"""Whether a value has one right answer, so that it can be compared with production's."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal

from regress_pipeline.datasets.sampling.behaviours import MAX_LABELS
from regress_pipeline.workflows.init.inference.evidence import Evidence, Sighting

Role = Literal["exact", "prose", "generated", "estimate"]
Path = tuple[str, ...]

_LABEL_WORDS = 4
_QUOTED_WORDS = 5
"""A model that copies more than this could as well have copied a word less."""
_WIDEST_SCALE = 10
_MOST = 0.8
_SOME = 0.2
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")
_TIME = re.compile(r"[\d\s:/.,+-]+(?:[ap]m|Z|UTC)?", re.IGNORECASE)
_RANDOM = re.compile(r"(?=.*[a-f])[0-9a-f-]{16,}\Z|\d\d:\d\d:(?!00|59)\d\d", re.IGNORECASE)


def is_unspaced(text: str) -> bool:
    """In a script, such as Chinese or Thai, that puts no space between words."""
    return len(_UNSPACED.findall(text)) > len(text.split())


def words(text: str) -> int:
    return max(len(text.split()), len(_UNSPACED.findall(text)) // 2)


def are_labels(texts: Sequence[str]) -> bool:
    """Few short values, which recur."""
    counts = Counter(texts)
    recurring = sum(count for text, count in counts.items() if count > 1 and words(text) <= _LABEL_WORDS)
    return len(counts) <= MAX_LABELS and recurring >= _MOST * len(texts) > 0


def role_of(evidence: Evidence) -> Role:
    if (texts := evidence.only(str)).sightings:
        if are_labels([text for text in texts.values if text]):
            return "exact"
        if texts.share(_is_worded) >= _SOME:
            return "prose"
        made_up = texts.share(lambda each: _RANDOM.search(each.value) and not each.copied)
        return "generated" if made_up >= _MOST else "exact"
    if (numbers := evidence.only(int, float)).sightings:
        values = numbers.values
        on_a_scale = all(type(v) is int for v in values) and max(values) - min(values) <= _WIDEST_SCALE
        return "exact" if on_a_scale or numbers.share(_is_quoted_number) >= _MOST else "estimate"
    return "exact"


def leaves(evidence: Evidence, path: Path = ()) -> Iterator[tuple[Path, Evidence]]:
    """The plain values under each path. A list's items have the list's path."""
    if (plain := evidence.only(str, int, float, bool)).sightings:
        yield path, plain
    if (items := evidence.items()).sightings:
        yield from leaves(items, path)
    for key, inner in evidence.fields().items():
        yield from leaves(inner, (*path, key))


def _is_worded(each: Sighting) -> bool:
    """Several words of the model's own choosing. A place or a name that it was given is not."""
    count = words(each.value)
    return count > 1 and not _TIME.fullmatch(each.value) and (count > _QUOTED_WORDS or not each.copied)


def _is_quoted_number(each: Sighting) -> bool:
    digits = re.escape(str(each.value).removesuffix(".0").lstrip("-"))
    readings = (each.context.replace(",", ""), each.context.replace(",", "."))
    return any(re.search(rf"(?<![\d.]){digits}0*(?!\d)", text) for text in readings)
