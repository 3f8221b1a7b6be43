"""What counts as personal data in a request id, a route or a file name, where most digits are just digits."""

import re

from regress_pipeline.privacy.finder import Finder
from regress_pipeline.privacy.kinds.base import choose_stand_ins
from regress_pipeline.privacy.passage import Passage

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
_FILE_ENDING = re.compile(r"(?:\.(?:jsonl?|ndjson|csv|tsv|parquet|log|txt|gz))*\Z", re.IGNORECASE)


def scrub_identifier(text: str, key: bytes, finder: Finder) -> str:
    if not _MAYBE.search(text):
        return text
    stem = _FILE_ENDING.sub("", text)
    passage = Passage(stem)
    replacements = []
    for kind, (start, end, value) in finder.find(passage, ()):
        spelling = passage.text[start:end]
        is_clear = kind.name in ("email", "secret") or _MAYBE.search(spelling)
        if is_clear and not kind.is_stand_in(value):
            stand_in = choose_stand_ins(key, kind, kind.aliases([value]), set())[value]
            replacements.append((start, end, kind.spell(stand_in, spelling)))
    return passage.replace(replacements) + text[len(stem) :]
