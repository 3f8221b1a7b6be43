"""How vendors name a model and its snapshots."""

import re

_DATE = r"[-@](\d{4}-\d{2}-\d{2}|\d{8}|\d{4})"


def is_dated(name: str) -> bool:
    return re.fullmatch(f".*{_DATE}", name) is not None


def resolves_to(asked: str, answered: str) -> bool:
    """Whether the name that answered is the one asked for or a snapshot of it, whatever their prefixes."""
    asked, answered = (name.rpartition("/")[2].casefold() for name in (asked, answered))
    stem = re.escape(re.sub(r"(?<=\d)\.(?=\d)", "-", asked).removesuffix("-latest"))
    answered = re.sub(r"(?<=\d)\.(?=\d)", "-", answered)
    return re.fullmatch(rf"{stem}(-latest|{_DATE}|-\d{{3}})?", answered) is not None
