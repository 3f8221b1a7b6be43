"""Scrubbing a row: detect everywhere, replace everywhere, and repeat until a second look finds nothing.

A number that only the input calls a phone is thereby replaced in a tool's arguments too, and the scan for
leaks, which is one more look, has nothing to say about what was scrubbed.
"""

import hmac
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from regress_pipeline.config.logs import PiiConfig
from regress_pipeline.errors import RegressError
from regress_pipeline.privacy.finder import Finder, Seen, enum_values
from regress_pipeline.privacy.kinds.base import Kind, choose_stand_ins
from regress_pipeline.privacy.kinds.catalog import ANYWHERE, kinds_by_form
from regress_pipeline.privacy.kinds.names import Names
from regress_pipeline.privacy.ner.tagger import OnProgress, Tagger
from regress_pipeline.privacy.passage import Passage, pattern
from regress_pipeline.privacy.recorded import StandIns

# How sure the model has to be of a name. Stand-ins shift its view of the words around them, so later looks
# take only clear cases; and a leak has to be clearer still, so that rounding cannot raise an alarm.
_FIRST_LOOK, _LATER_LOOKS, _LEAK = 0.3, 0.85, 0.9
_MOST_LOOKS = 8

# In a request id, a route or a file name, most digits are just digits.
MAYBE_PII_IN_NAME = (
    r"(?i)@|%(?:25)?(?:40|2b)|\+ ?\(?[0-9]|://"
    r"|[0-9]{3}-[0-9]{2}-[0-9]{4}"
    r"|[0-9]{3}(?:\) ?|[ .-])[0-9]{3}[ .-][0-9]{4}"
    r"|[0-9]{4}[ -][0-9]{4,6}[ -][0-9]{4}"
    r"|(?:^|[^a-z0-9])(?:[sr]k[_-]|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|xapp-|hf_|gsk_|xai-|npm_|pypi-|whsec_"
    r"|sg\.|ya29\.|a[ks]ia|aiza|eyj|bearer |basic )"
    r"|private key|(?:key|token|secret|password|passwd|passphrase|pwd) ?[:=]"
)
"""Matches every text that `Scrubber.scrub_name` could change. RE2 accepts it, so Arrow can sift a log."""

_MAYBE = re.compile(MAYBE_PII_IN_NAME, re.ASCII)
_INTRODUCES_A_PERSON = pattern(r"""
    \b (?: (?: user | customer | patient | client | caller | member | student | name ) (?: \W+ is )? \W*
         | (?: with | to | helping | mrs? | ms | dr ) \.? [ ] ) $
""")
_INTRODUCES_A_PART = pattern(r"""
    \b (?: you (?: [ ]are | ['\u2019]re ) (?: [ ] (?: now | called | named ) )? | your [ ] name (?: [ ]is
        | : )
         | (?: act | speak | write | respond | answer | reply | sound | role-?play | yourself | sign
           (?:[ ]off)? )
           [ ] (?: as | like )
         | (?: assistant | agent | bot | character | persona ) (?: [ ] (?: is | called | named ) | : )
         | (?: style | voice | role | persona | works ) [ ] of | pretend [ ] to [ ] be
    ) [ "'*]{1,4} (?: \p{L}{2,4} \. [ ] )? $
""")
"""The name is one that the model is to go by, or to imitate."""
_FILE_ENDING = re.compile(r"(?:\.(?:jsonl?|ndjson|csv|tsv|parquet|log|txt|gz))*\Z", re.IGNORECASE)


@dataclass
class Scrubbed:
    row: dict[str, Any]
    counts: Counter[str]
    """How many distinct values were replaced, by kind."""
    originals: set[tuple[str, str]] = field(default_factory=set, repr=False)
    """Those values, each after its kind. They are for a terminal, and never for a file."""


@dataclass(frozen=True)
class Leak:
    """Where personal data is, and never what it says."""

    row: int
    field: str
    kind: str


class Scrubber:
    """Replaces personal data with stand-ins that `key` decides. A model's folder is relative to `root`."""

    def __init__(self, key: bytes, config: PiiConfig, root: Path) -> None:
        self._key = key
        self._allow = config.allow
        self._tagger = Tagger(config.model, root) if config.names else None
        self._kinds = kinds_by_form(config, key)
        self._seen: Seen = {}
        self._own_words: list[str] = []

    def spare(self, fixed: Sequence[str]) -> None:
        """Find the app's own names in these sentences of its prompts, and keep them wherever they stand.

        Those are the part that the model plays, and single words that only may be names, as brands are.
        """
        finder, sure = self._finder(_FIRST_LOOK), self._finder(_LEAK)
        rows = [{"system": text} for text in fixed if self._tagger]
        finder.prepare(rows)
        for row in rows:
            *_, passage = finder.passages(row)
            people = {mention.start for _, mention in sure.find(passage, ())}
            spans: list[list[int]] = []
            for kind, (start, end, _value) in finder.find(passage, ()):
                if kind.name == "name" and spans and start - spans[-1][1] == 1:
                    spans[-1][1] = end
                elif kind.name == "name":
                    spans.append([start, end])
            for start, end in spans:
                name, before = passage.text[start:end], passage.before(start)
                is_person = " " in name or start in people or _INTRODUCES_A_PERSON.search(before)
                if _INTRODUCES_A_PART.search(before) or not is_person:
                    self._own_words.append(name)

    def pseudonym(self, name: str) -> str:
        """A stand-in for an id that is only ever compared.

        It has letters alone, so that it looks like nothing personal.
        """
        digest = hmac.digest(self._key, b"pseudonym\0" + name.encode(errors="surrogatepass"), "sha256")
        return "".join("bcdfghjklmnpqrst"[byte % 16] for byte in digest[:12])

    def stand_ins_of(self, case: dict[str, Any]) -> StandIns:
        return StandIns(case, self._finder(_FIRST_LOOK))

    def scrub(self, rows: Sequence[dict[str, Any]], on_progress: OnProgress | None = None) -> list[Scrubbed]:
        """A scrubbed copy of each row, in order.

        `on_progress` gets the texts that the name model has read and their total, which grows with each look.
        """
        results = [Scrubbed(row, Counter()) for row in rows]
        pending = [(result, defaultdict[str, set[str]](set)) for result in results]
        read = earlier = 0

        def report(done: int, total: int) -> None:
            nonlocal read
            read = earlier + done
            if on_progress:
                on_progress(read, earlier + total)

        finders = [self._finder(_FIRST_LOOK), *[self._finder(_LATER_LOOKS)] * (_MOST_LOOKS - 1)]
        with _bounded_nesting():
            for look, finder in enumerate(finders):
                earlier = read
                finder.prepare([result.row for result, _ in pending], report)
                pending = [each for each in pending if self._look(finder, *each, first=not look)]
        return results

    def leaks(self, rows: Sequence[dict[str, Any]], on_progress: OnProgress | None = None) -> list[Leak]:
        """Where scrubbed rows hold personal data that is neither a stand-in nor allowed."""
        finder = self._finder(_LEAK)
        leaks = []
        with _bounded_nesting():
            finder.prepare(rows, on_progress)
            for index, row in enumerate(rows):
                choices = enum_values(row.get("tools")) + self._own_words
                leaks += [
                    Leak(index, name, kind.name)
                    for name in row
                    for passage in finder.passages({name: row[name]})
                    for kind, mention in finder.find(passage, choices)
                    if not kind.is_stand_in(mention.value)
                ]
        return list(dict.fromkeys(leaks))

    def scrub_name(self, text: str) -> str:
        """A request id, route or file name without what is unmistakably personal. It needs no model."""
        if not _MAYBE.search(text):
            return text
        stem = _FILE_ENDING.sub("", text)
        passage = Passage(stem)
        replacements = []
        for kind, (start, end, value) in Finder(ANYWHERE, self._allow).find(passage, ()):
            spelling = passage.text[start:end]
            is_clear = kind.name in ("email", "secret") or _MAYBE.search(spelling)
            if is_clear and not kind.is_stand_in(value):
                stand_in = choose_stand_ins(self._key, kind, kind.aliases([value]), set())[value]
                replacements.append((start, end, kind.spell(stand_in, spelling)))
        return passage.replace(replacements) + text[len(stem) :]

    def _finder(self, certainty: float) -> Finder:
        names = [Names(self._tagger, certainty)] if self._tagger else []
        return Finder([*self._kinds, *names], self._allow, self._seen)

    def _look(self, finder: Finder, result: Scrubbed, taken: dict[str, set[str]], *, first: bool) -> bool:
        """Whether it replaced a value. In the first look, what resembles a stand-in is somebody's own."""
        choices = enum_values(result.row.get("tools")) + self._own_words
        values: dict[Kind, set[str]] = {kind: set() for kind in finder.kinds}
        for passage in finder.passages(result.row):
            for kind, mention in finder.find(passage, choices):
                if first or not kind.is_stand_in(mention.value):
                    values[kind].add(mention.value)
        aliases = {kind: kind.aliases(found) for kind, found in values.items() if found}
        stand_ins = {}
        for kind, known in aliases.items():
            stand_ins[kind] = choose_stand_ins(self._key, kind, known, taken[kind.name])
            result.counts[kind.name] += len(stand_ins[kind])
            result.originals.update((kind.name, value) for value in stand_ins[kind])
        result.row = finder.replaced(result.row, choices, aliases, stand_ins)
        return bool(stand_ins)


@contextmanager
def _bounded_nesting() -> Iterator[None]:
    try:
        yield
    except RecursionError:
        raise RegressError(
            "A logged turn is nested too deeply to be scrubbed. Flatten or remove that turn."
        ) from None
