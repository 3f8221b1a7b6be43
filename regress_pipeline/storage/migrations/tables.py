"""The Parquet files of the first release, which lack the columns that came with rulings and findings."""

from collections.abc import Iterable
from typing import Any

_MEANT = {"compares": False, "reads": True, "usual_rate": 0.0}


def later_columns(names: Iterable[str], rows: int) -> dict[str, list[Any]]:
    """What each would have held."""
    return {name: [_MEANT.get(name)] * rows for name in names}
