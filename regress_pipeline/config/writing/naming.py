"""Keys for `models` and `judges`."""

import re
from collections.abc import Collection
from itertools import count


def unique(wanted: str, taken: Collection[str]) -> str:
    """A name that can be a Dagster partition, and typed in a shell without quotes."""
    name = re.sub(r"[^\w.+-]+|\.{3,}", "-", wanted)[:80].strip("-.") or "model"
    return name if name not in taken else next(f"{name}-{n}" for n in count(2) if f"{name}-{n}" not in taken)
