"""Find out whether a new LLM or prompt breaks your app before it ships."""

import os
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from regress_pipeline.api import Comparison, compare, load_comparison
    from regress_pipeline.errors import RegressError
    from regress_pipeline.orchestration.component import RegressComponent

__all__ = ["Comparison", "RegressComponent", "RegressError", "compare", "load_comparison"]

# Libraries read these when they are imported or started, so they are set before anything else runs.
os.environ.setdefault("DAGSTER_DISABLE_TELEMETRY", "1")


def __getattr__(name: str) -> Any:
    """The public names are imported on first use, as pandas and Dagster are slow to load."""
    from importlib import import_module

    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = {"RegressError": "errors", "RegressComponent": "orchestration.component"}.get(name, "api")
    return getattr(import_module(f"{__name__}.{module}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
