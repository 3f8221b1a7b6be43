import pytest

from regress_pipeline_tests.loopback import Loopback


@pytest.fixture
def server():
    with Loopback() as running:
        yield running
