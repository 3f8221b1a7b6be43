import gc

import pytest

from regress_pipeline.comparison.inputs import Inputs
from regress_pipeline.comparison.run import Run


@pytest.mark.parametrize(("own", "during"), [(700, 1_000_000), (0, 0), (2_000_000, 2_000_000)])
def test_a_run_leaves_its_hosts_collector_as_it_was(tmp_path, request, own, during):
    before = gc.get_threshold()
    request.addfinalizer(lambda: gc.set_threshold(*before))
    gc.set_threshold(own)
    with Run(Inputs(tmp_path)):
        assert gc.get_threshold()[0] == during
    assert gc.get_threshold() == (own, *before[1:])
