"""At Python's default, a quarter of a large run goes on walking objects that are all in use."""

import gc
from collections.abc import Callable
from functools import partial

_COLLECT_AFTER = (1_000_000, 20, 100)


def collect_seldom() -> Callable[[], None]:
    """Gives the way back, for a process that is not ours. One that collects even less is left as it is."""
    before = gc.get_threshold()
    if not 0 < before[0] < _COLLECT_AFTER[0]:
        return lambda: None
    gc.set_threshold(*_COLLECT_AFTER)
    return partial(gc.set_threshold, *before)
