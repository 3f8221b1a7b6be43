"""The Redis server through which a run and its workers talk."""

import os
from importlib.util import find_spec

from regress_pipeline.errors import RegressError

BROKER_VARIABLE = "REGRESS_BROKER"


def is_configured() -> bool:
    return bool(os.environ.get(BROKER_VARIABLE, "").strip())


def broker_url() -> str:
    """From the environment alone: it may hold a password, and Dagster stores a run's configuration."""
    url = os.environ.get(BROKER_VARIABLE, "").strip()
    if not url.startswith(("redis://", "rediss://")):
        raise RegressError(
            f"{BROKER_VARIABLE} should be a Redis URL. Set it to one like redis://HOST:6379/0."
        )
    if find_spec("dagster_celery") is None:
        raise RegressError("Workers need an extra. Install regress-pipeline again, with `[workers]`.")
    return url
