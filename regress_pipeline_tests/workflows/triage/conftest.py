import asyncio

import pytest

from regress_pipeline.comparison import stages
from regress_pipeline.comparison.engine import Engine


@pytest.fixture
def compare(tmp_path):
    """The stages of `regress compare` in `tmp_path`, without the second that Dagster takes."""

    def run(model=None):
        with Engine(tmp_path, model=model) as engine:
            engine.begin()
            engine.finish(asyncio.run(stages.run_all(engine)))
            return engine.diff

    return run
