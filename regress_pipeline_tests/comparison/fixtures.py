import asyncio

import pytest

from regress_pipeline.comparison import stages
from regress_pipeline.comparison.inputs import Inputs
from regress_pipeline.comparison.run import Run


@pytest.fixture
def compare(tmp_path):
    """The stages of `regress compare` in `tmp_path`, without the second that Dagster takes."""

    def run(model=None):
        with Run(Inputs(tmp_path, model=model)) as started:
            started.begin()
            started.finish(asyncio.run(stages.run_all(started)))
            return started.diff

    return run
