from datetime import UTC, datetime, timedelta

import pytest

from regress_pipeline.comparison.project import load_project
from regress_pipeline.model.sample import DRIFT
from regress_pipeline.replay.api import ApiResponse
from regress_pipeline.replay.client.budget import Budget
from regress_pipeline.replay.client.generations import Generations
from regress_pipeline.replay.client.pool import Clients
from regress_pipeline_tests.projects import live_project


@pytest.mark.parametrize(("purpose", "hours", "number"), [(DRIFT, 5, 1), (DRIFT, 7, 2), ("", 7, 1)])
def test_only_a_scheduled_refresh_gets_too_old_to_resume(tmp_path, server, purpose, hours, number):
    live_project(tmp_path, server)
    project, body = load_project(tmp_path), {"model": "old"}
    client = Clients(project, Budget()).of("old", project.config.models["old"])
    began = datetime.now(UTC) - timedelta(hours=hours)
    client.store.put(client.key(body, 0, f"{purpose}1"), ApiResponse(text="yes", bought_in=began.isoformat()))

    _, generation = Generations(client, "old", purpose, {}, refresh=True).of(body)

    assert generation == f"{purpose}{number}"
