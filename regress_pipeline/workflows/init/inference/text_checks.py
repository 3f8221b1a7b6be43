"""The checks of replies in plain text."""

from collections.abc import Iterator

from regress_pipeline.checks.patterns import Pattern, pattern
from regress_pipeline.errors import plural
from regress_pipeline.formats.yaml_writing import Commented
from regress_pipeline.workflows.init.inference.evidence import (
    FOR_A_LOOSE_CONTRACT,
    FOR_A_TIGHT_CONTRACT,
    Evidence,
    Trial,
)
from regress_pipeline.workflows.init.inference.lengths import length_check
from regress_pipeline.workflows.init.inference.roles import are_labels, role_of, words

_LEAKS = [
    ("reasoning tags", r"</?(think|thinking|reasoning|scratchpad)>", FOR_A_LOOSE_CONTRACT),
    ("code fence", "```", FOR_A_TIGHT_CONTRACT),
    ("raw JSON", r'^\s*\[?\s*\{\s*"', FOR_A_TIGHT_CONTRACT),
    ("Markdown headings or bold", r"(^|\n)#{1,6} |\*\*\S", FOR_A_TIGHT_CONTRACT),
]
"""What it is, how it looks, and how many replies without it show that the app does not expect it."""
_ENDED = r"(^|[^\p{L}\p{N},\s])\s*$"


def is_label_route(replies: Evidence) -> bool:
    texts = replies.values
    one_word = all(words(text) == 1 for text in texts) and role_of(replies) == "exact"
    return any(texts) and (one_word or are_labels(texts))


def label_check(replies: Evidence) -> Commented:
    labels = plural(len(set(replies.values)), "different label")
    return Commented(
        {"type": "equals"},
        f"Equals production's reply: {labels} in {plural(replies.turns, 'reply', 'replies')}.",
    )


def prose_checks(replies: Evidence) -> Iterator[Commented]:
    yield from length_check(replies)
    for what, source, fewest in _LEAKS:
        trial = _lacking(replies, pattern(source))
        if replies.turns >= fewest and trial.holds(1):
            entry = {"type": "not-regex", "name": "formatting", "value": source}
            yield Commented(entry, f"No {what}, as in {trial.told('reply', 'replies')}.")
    trial = replies.trial(pattern(_ENDED).found_in)
    if replies.turns >= FOR_A_TIGHT_CONTRACT and trial.holds(1):
        entry = {"type": "regex", "name": "ending", "value": _ENDED}
        yield Commented(entry, f"Does not stop in mid-sentence, as in {trial.told('reply', 'replies')}.")


def judge_suggestion() -> Commented:
    return Commented(
        {"type": "llm-rubric", "value": "Answers the question, and invents nothing."},
        "No check above reads what a reply says. A judge can, for a paid call each: add `judges` too.",
        suggested=True,
    )


def _lacking(replies: Evidence, sign: Pattern) -> Trial:
    return replies.trial(lambda text: not sign.found_in(text))
