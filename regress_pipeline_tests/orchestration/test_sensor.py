import dagster as dg
import pytest

from regress_pipeline.orchestration.standalone import build_definitions
from regress_pipeline_tests.projects import write_config


class Watched:
    """A project with two versions and three models, whose sensor has just been turned on."""

    def __init__(self, root):
        self.root, self.cursor = root, None
        self.write()
        self.first = self.tick(just_started=True)

    def write(self, models=(), versions=(), reload=True, **config):
        write_config(
            self.root,
            models={name: {"provider": "openai"} for name in ("old", "new", "other", *models)},
            datasets={name: {"file": "cases.jsonl"} for name in ("v1", "v2", *versions)},
            **config,
        )
        if reload:
            self.sensor = build_definitions(self.root).resolve_sensor_def("compare_new")

    def tick(self, just_started=False):
        context = dg.SensorEvaluationContext(
            None,
            cursor=self.cursor,
            last_tick_completion_time=2.0,
            last_sensor_start_time=1.0 + 2 * just_started,
        )
        result = self.sensor(context)
        self.cursor = result.cursor or self.cursor
        self.reason = result.skip_reason and result.skip_reason.skip_message
        return [request.partition_key for request in result.run_requests or []]


@pytest.fixture
def watched(tmp_path):
    return Watched(tmp_path)


def test_turning_it_on_starts_nothing_even_if_models_came_while_it_was_off(watched):
    assert watched.first == watched.tick() == []

    watched.write(models=["a"])

    assert watched.tick(just_started=True) == watched.tick() == []


@pytest.mark.parametrize(
    ("change", "started"),
    [
        ({"models": ["a", "b"]}, ["v2|a", "v2|b"]),
        ({"models": ["a"], "dataset": "v1"}, ["v1|a"]),
        ({"versions": ["v3"]}, ["v3|new"]),
        ({"models": ["a"], "versions": ["v3"], "candidate": "a"}, ["v3|a"]),
        ({"models": ["a"], "baseline": "a"}, []),
        ({"versions": ["v3"], "candidate": None}, []),
    ],
)
def test_what_is_new_is_compared_once(watched, change, started):
    watched.write(**change)
    assert watched.tick() == started

    watched.write()
    assert watched.tick() == []
    watched.write(**change)
    assert watched.tick() == []


def test_a_new_model_waits_for_a_sound_file_and_a_reload(watched):
    watched.write(models=["a"], gaet={}, reload=False)
    assert watched.tick() == [] and "Did you mean 'gate'?" in watched.reason

    watched.write(models=["a"], reload=False)
    assert watched.tick() == [] and "Reload definitions" in watched.reason

    watched.write(models=["a"])
    assert watched.tick() == ["v2|a"]
